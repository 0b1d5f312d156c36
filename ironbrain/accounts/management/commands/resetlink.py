from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from ironbrain.accounts import resets
from ironbrain.accounts.management.base import SetupCommand
from ironbrain.accounts.models import Person


class Command(SetupCommand):
    help = "Prints a one-time link with which a person sets a new password and keeps their accounts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument(
            "--remove-second-factor", action="store_true", help="for someone who lost it, and their recovery codes"
        )

    def handle(self, email: str, **options: Any) -> str:
        person = Person.objects.filter(email=email.strip().lower(), is_active=True).first()
        if person is None:
            raise CommandError(f"No active person has the address {email}.")
        return resets.link_from_operator(person, removes_second_factor=options["remove_second_factor"])
