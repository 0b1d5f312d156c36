import argparse
import logging
import os
import sys
from typing import BinaryIO

from mcpserver.bridge.credentials import OAuthLogin
from mcpserver.bridge.errors import BridgeError
from mcpserver.bridge.relay import Relay
from mcpserver.bridge.settings import Settings, SettingsError, load_settings
from mcpserver.bridge.web import Web

DESCRIPTION = """Ironbrain's MCP server for clients that speak over standard input and output.
It relays to IRONBRAIN_API_BASE_URL (default http://localhost:8000/api), and signs in through your browser
unless IRONBRAIN_ACCESS_TOKEN holds a personal token."""


def main() -> None:
    commands = {"serve": serve, "login": login, "logout": logout}
    parser = argparse.ArgumentParser(prog="ironbrain-mcp", description=DESCRIPTION)
    parser.add_argument("command", nargs="?", choices=commands, default="serve", help="default: serve")
    command = commands[parser.parse_args().command]
    logging.basicConfig(format="ironbrain-mcp: %(message)s")
    try:
        command(load_settings(os.environ))
    except (SettingsError, BridgeError, OSError) as error:
        sys.exit(f"ironbrain-mcp: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def serve(settings: Settings) -> None:
    requests, replies = _claim_standard_streams()
    relay = Relay(settings, replies)
    for line in requests:
        if line.strip():
            relay.receive(line)


def login(settings: Settings) -> None:
    OAuthLogin(settings, Web(settings)).sign_in()
    print(f"Signed in to {settings.platform_url}.")


def logout(settings: Settings) -> None:
    OAuthLogin(settings, Web(settings)).sign_out()
    print(f"Signed out of {settings.platform_url}.")


def _claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """A browser we start inherits both streams, and one word from it would break the protocol."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies
