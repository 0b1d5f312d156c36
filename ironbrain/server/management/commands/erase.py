import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from ironbrain.accounts.models import Person
from ironbrain.server import databases, personal_data
from ironbrain.server.management.base import OperatorCommand, add_subject, subject_named


class Command(OperatorCommand):
    help = "Deletes a person or an organization, with their accounts, agents, actions and indexed mail."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_subject(parser)
        parser.add_argument("--yes", action="store_true", help="do not ask first")

    def handle(self, *, person: str | None, organization: str | None, yes: bool, **options: Any) -> None:
        databases.migrate()
        subject = subject_named(person, organization)
        if not yes and not (sys.stdin.isatty() and input(f"Erase {subject} for good? Type yes: ").strip() == "yes"):
            raise CommandError("Nothing was erased. Confirm it, or pass --yes.")
        if isinstance(subject, Person):
            personal_data.erase_person(subject)
        else:
            personal_data.erase_organization(subject)
        self.stdout.write("Erased. Earlier backups still hold the data.")
