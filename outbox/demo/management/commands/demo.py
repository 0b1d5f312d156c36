import signal
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.core.management import BaseCommand, CommandError

from ironbrain.server.listening import free_address

GREETING = """
The demo is running. Nothing in it leaves this computer, and Ctrl-C deletes it.

  Open      {demo.url}/outbox
  Email     {demo.email}
  Password  {demo.password}

Confirm an email there, and it arrives at {demo.url}/delivered

Connect your own agent: the Agents page has a line for each client.

  MCP       {demo.url}/api/mcp
  Token     {demo.token}

For Claude Code, paste:

  claude mcp add --transport http ironbrain-demo {demo.url}/api/mcp --header "Authorization: Bearer {demo.token}"
"""


class Command(BaseCommand):
    help = "Runs Ironbrain on a throwaway local mailbox and calendar."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="the port to listen on (default: %(default)s)")

    def handle(self, *, port: int, **options: Any) -> None:
        try:
            from outbox.demo.installation import running_demo
        except ModuleNotFoundError as error:
            raise CommandError(f"The demo needs {error.name}: install Ironbrain with its extra, [demo].") from error
        free_address("127.0.0.1", port)
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)
        self.stderr.write("Setting up a mailbox, a calendar and an agent…", style_func=str)
        with suppress(KeyboardInterrupt), running_demo(port) as demo:
            self.stdout.write(GREETING.format(demo=demo))
            self.stdout.flush()
            demo.server.wait()
