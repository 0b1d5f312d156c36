import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from ironbrain.accounts.management.base import SetupCommand, caller_named, read_password
from ironbrain.accounts.providers.presets import preset_for_address
from outbox.integrations.mail.addresses import parse_address
from outbox.integrations.mail.connecting.certificates import describe
from outbox.integrations.mail.connecting.discovery import discover
from outbox.integrations.mail.connecting.services import Login, add_account, require_new


class Command(SetupCommand):
    help = "Connects a mail account for a person, after testing its login, and prints its id."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email", help="the person who will own the account")
        parser.add_argument("--address", required=True, help="name@example.org, or 'Name <name@example.org>'")
        parser.add_argument("--username", default="", help="default: the address")
        parser.add_argument("--imap", default="", metavar="imaps://HOST:993", help="imap:// means STARTTLS")
        parser.add_argument("--smtp", default="", metavar="smtps://HOST:465", help="smtp:// means STARTTLS")
        parser.add_argument("--certificate", type=Path, metavar="FILE", help="trust this PEM certificate, and no other")

    def handle(self, email: str, address: str, imap: str, smtp: str, **options: Any) -> str:
        caller, bare_address = caller_named(email), parse_address(address).address
        require_new(caller, bare_address)
        login = Login(imap_url=imap, smtp_url=smtp) if imap or smtp else self._discovered(bare_address)
        if options["username"]:
            login = replace(login, username=options["username"], smtp_username="")
        if options["certificate"]:
            pem = _read_certificate(options["certificate"])
            login = replace(login, imap_certificate=pem, smtp_certificate=pem)
        return str(add_account(caller, address, replace(login, secret=read_password())).id)

    def _discovered(self, address: str) -> Login:
        servers = discover(address)
        if servers is None:
            raise CommandError(f"No servers were found for {address}. Name them with --imap and --smtp.")
        found = " ".join(
            f"--{name} {url}" for name, url in (("imap", servers.imap_url), ("smtp", servers.smtp_url)) if url
        )
        # DNS answers can be forged, and with a piped password nobody would see where it goes.
        if not preset_for_address(address) and not sys.stdin.isatty():
            raise CommandError(f"The domain names these servers. If they are right, pass them: {found}")
        self.stderr.write(f"Using {found}. {servers.preset.note if servers.preset else ''}".strip())
        return Login(
            imap_url=servers.imap_url,
            smtp_url=servers.smtp_url,
            username=servers.username,
            smtp_username=servers.smtp_username,
        )


def _read_certificate(path: Path) -> str:
    try:
        return describe(path.read_text()).pem
    except (OSError, ValueError) as error:
        raise CommandError(f"{path} has to be a readable file with one PEM certificate.") from error
