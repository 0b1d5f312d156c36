from argparse import ArgumentParser
from typing import Any

from ironbrain.accounts.management.base import SetupCommand, caller_named, read_password

from ...connecting import Token, add_local, add_remote


class Command(SetupCommand):
    help = "Connects another MCP server, and prints the connector's id."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", help="whose connector it becomes")
        parser.add_argument("--name", required=True)
        where = parser.add_mutually_exclusive_group(required=True)
        where.add_argument("--url", help="a Streamable HTTP server")
        where.add_argument("--local", metavar="ENTRY", help="a stdio server in the data folder's connectors.json")
        parser.add_argument("--token", action="store_true", help="prompt for a token, or read it from standard input")
        parser.add_argument("--header", default="", help="send the token in this header, not as a bearer token")

    def handle(self, *, email: str, name: str, url: str, local: str, token: bool, header: str, **options: Any) -> str:
        caller = caller_named(email)
        if local:
            return str(add_local(caller, name=name, local_name=local).id)
        secret = read_password("Token: ") if token or header else ""
        connector = add_remote(caller, name=name, url=url, token=Token.read(secret, header))
        if connector.problem:
            self.stderr.write(f"Sign in at {connector.page_url}")
        return str(connector.id)
