from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.core.management.base import CommandError

from ironbrain.accounts.management.base import SetupCommand, caller_named
from ironbrain.accounts.models import Audience
from ironbrain.accounts.scopes import DEFAULT_SCOPES
from ironbrain.accounts.tokens import DEFAULT_LIFETIME, create_token

MAX_DAYS = 3650


class Command(SetupCommand):
    help = "Makes a personal token for a person, and prints it. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--name", required=True, help="shown with everything the agent proposes")
        parser.add_argument("--scope", action="append", help=f"may be repeated; default: {' '.join(DEFAULT_SCOPES)}")
        parser.add_argument("--audience", type=str.lower, choices=Audience.values, help="default: both")
        parser.add_argument("--days", type=int, default=DEFAULT_LIFETIME.days, help="default: %(default)s")

    def handle(self, email: str, name: str, days: int, **options: Any) -> str:
        if not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--days must be between 1 and {MAX_DAYS}.")
        _agent, token = create_token(
            caller_named(email),
            name=name,
            scopes=options["scope"] or DEFAULT_SCOPES,
            audience=options["audience"] or "",
            lifetime=timedelta(days),
        )
        return token
