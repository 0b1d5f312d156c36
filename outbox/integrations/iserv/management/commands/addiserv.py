from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from ironbrain.accounts.management.base import SetupCommand, caller_named, read_password

from ... import connecting


class Command(SetupCommand):
    help = "Connects an IServ account, and prints its id. Asks for the password and, if IServ does, the second factor."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", help="whose account it becomes")
        parser.add_argument("--school", required=True, help="the school's address, such as school.example")
        parser.add_argument("--username", required=True, help="the account, such as first.last")
        parser.add_argument("--mail", action="store_true", help="also connect the school's mail")
        parser.add_argument("--calendars", action="store_true", help="also connect the school's calendars")

    def handle(self, *, email: str, school: str, username: str, mail: bool, calendars: bool, **options: Any) -> str:
        caller = caller_named(email)
        sign_in = connecting.SignIn(
            origin=connecting.read_school(school),
            username=connecting.read_username(username),
            password=read_password(),
            with_mail=mail,
            with_calendars=calendars,
        )
        step = connecting.begin(caller, sign_in)
        if isinstance(step, connecting.Paused):
            step = connecting.enter_code(caller, step, read_password("Code of the second factor: "))
        if isinstance(step, connecting.Paused):
            raise CommandError("IServ did not accept the code.")
        for shortfall in step.shortfalls:
            self.stderr.write(shortfall)
        return str(step.account.id)
