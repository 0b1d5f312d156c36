from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from ironbrain.accounts import people
from ironbrain.accounts.management.base import SetupCommand, read_password
from ironbrain.accounts.models import Organization, Person, Role


class Command(SetupCommand):
    help = "Adds a person to an organization, and prints their id. A new organization gets them as its owner."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--organization", required=True, metavar="NAME")
        parser.add_argument("--role", type=str.lower, choices=Role.values, default=Role.MEMBER)
        parser.add_argument("--name", default="")
        parser.add_argument("--time-zone", default="UTC")
        parser.add_argument("--staff", action="store_true", help="may use the Django admin, as the first person does")

    def handle(self, email: str, organization: str, role: str, **options: Any) -> str:
        target = _find_organization(" ".join(organization.split()))
        person = Person.objects.filter(email=email.strip().lower()).first()
        if person:
            self.stderr.write(f"{person.email} already exists, and keeps their password, name and time zone.")
        else:
            person = people.new_person(email, read_password(), name=options["name"], time_zone=options["time_zone"])
        people.add_member(person, target, role, staff=options["staff"])
        return str(person.id)


def _find_organization(name: str) -> Organization:
    # Compared here, because SQLite knows the case of ASCII letters only.
    found = [each for each in Organization.objects.all() if each.name.casefold() == name.casefold()]
    if len(found) > 1:
        raise CommandError(f"Several organizations are named {name}. Use an invitation link, or rename one.")
    return found[0] if found else Organization(name=name)
