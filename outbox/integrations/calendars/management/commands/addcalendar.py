from argparse import ArgumentParser
from typing import Any

from ironbrain.accounts.management.base import SetupCommand, caller_named, read_password

from ...connecting import connect_caldav, subscribe


class Command(SetupCommand):
    help = "Connects a CalDAV account, or subscribes to an ICS link, and prints the account's id."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", help="whose account it becomes")
        parser.add_argument("--url", required=True, help="the CalDAV server, one calendar on it, or an ICS link")
        parser.add_argument("--username", help="for CalDAV; the password is prompted for, or read from standard input")

    def handle(self, *, email: str, url: str, username: str | None, **options: Any) -> str:
        caller = caller_named(email)
        if username is None:
            return str(subscribe(caller, url=url).id)
        return str(connect_caldav(caller, url=url, username=username, password=read_password()).id)
