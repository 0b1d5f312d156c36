import os
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from ironbrain.accounts.invitations import first_owner_link
from ironbrain.server import supervisor
from ironbrain.server.databases import migrate
from ironbrain.server.listening import free_address
from ironbrain.server.management.base import claim_data_folder


class Command(BaseCommand):
    help = "Migrates, then runs the web server, the workers and the schedule."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (default: %(default)s)")
        parser.add_argument("--web-processes", type=int, default=1, help="more than 1 needs PostgreSQL and Redis")

    def handle(self, *, host: str, port: int, web_processes: int, **options: Any) -> None:
        _make_settings_follow(port)
        if web_processes > 1 and (connection.vendor == "sqlite" or not settings.REDIS_URL):
            raise CommandError("Several web processes need DATABASE_URL and REDIS_URL, to share locks and limits.")
        address = free_address(host, port)
        with claim_data_folder():
            migrate()
            link = first_owner_link()
            if not supervisor.serve(address, port, web_processes, on_ready=lambda: self.greet(link)):
                raise CommandError("Stopped, because a worker keeps failing.")

    def greet(self, link: str | None) -> None:
        self.stdout.write(f"Ironbrain is running at {settings.PUBLIC_URL}, with its data in {settings.DATA_DIR}")
        if link:
            self.stdout.write(f"\nOpen this link to create the first owner. It works once.\n\n    {link}\n")
        self.stdout.flush()


def _make_settings_follow(port: int) -> None:
    """The default public URL names the port, but settings are read before arguments. So start over."""
    if not os.environ.get("IRONBRAIN_PUBLIC_URL") and os.environ.get("IRONBRAIN_PORT", "8000") != str(port):
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"IRONBRAIN_PORT": str(port)})
