import sys
from getpass import getpass
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Membership
from ironbrain.catalog.errors import Refusal
from ironbrain.server.databases import migrate


class SetupCommand(BaseCommand):
    """A command that works on a new data folder, and reports a refusal as one line."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        migrate()
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(str(refusal)) from refusal
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error


def read_password(prompt: str = "Password: ") -> str:
    return getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")


def caller_named(email: str) -> Caller:
    """That person, in their first organization."""
    memberships = Membership.objects.filter(person__email=email.strip().lower(), person__is_active=True)
    membership = memberships.order_by("created_at").first()
    if membership is None:
        raise CommandError(f"No member has the address {email}. Create one with `ironbrain adduser`.")
    return Caller(membership)
