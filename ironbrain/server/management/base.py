from argparse import ArgumentParser, ArgumentTypeError
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import OperationalError
from filelock import FileLock, Timeout

from ironbrain.accounts.models import Organization, Person
from ironbrain.catalog.errors import Refusal


class OperatorCommand(BaseCommand):
    """Reports a refusal, or a fault of the database or a file, as one line."""

    requires_system_checks = ()

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(str(refusal)) from refusal
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error
        except OSError as error:
            raise CommandError(f"{options.get('file', error.filename)}: {error.strerror}") from error


def claim_data_folder() -> AbstractContextManager[Any]:
    try:
        return FileLock(settings.DATA_DIR / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise CommandError(f"Another `ironbrain serve` is using {settings.DATA_DIR}. Stop it first.") from None


def file_path(typed: str) -> Path:
    return Path(typed).expanduser()


def output_path(typed: str) -> Path:
    """What has this name is replaced, so it must be nothing but an earlier file of the same sort."""
    path = file_path(typed)
    if path.exists() and not (path.is_file() and (is_zipfile(path) or not path.stat().st_size)):
        raise ArgumentTypeError(f"{path} exists and is no ZIP file, so it is not replaced")
    return path


def add_subject(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--person", metavar="EMAIL")
    choice.add_argument("--organization", metavar="NAME_OR_ID")


def subject_named(person: str | None, organization: str | None) -> Person | Organization:
    wanted = (person or organization or "").strip().casefold()
    found: list[Person] | list[Organization] = (
        list(Person.objects.filter(email=wanted))
        if person
        else [each for each in Organization.objects.all() if wanted in (each.name.casefold(), str(each.id))]
    )
    if not found:
        raise CommandError(f"There is no {'person' if person else 'organization'} {person or organization}.")
    if len(found) > 1:
        raise CommandError(f"Several have that name. Give one of these: {', '.join(str(each.id) for each in found)}")
    return found[0]
