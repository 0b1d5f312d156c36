"""Adding, changing and testing a connector. Settings are saved only after the server has answered to them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller, specific
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from ironbrain.network.addresses import is_confidential, read_address
from outbox.text import one_line

from . import offers, pins
from .models import Connector, Login
from .oauth.flow import uses_oauth
from .upstream.failures import Failure, Fate
from .upstream.pool import with_new_session
from .upstream.targets import not_signed_in

LONGEST_NAME = 100
LONGEST_SECRET = 8000
PROTOCOL_HEADERS = re.compile(r"(?i)host|accept(-.*)?|connection|upgrade|te|(content|transfer|mcp|proxy)-.*")


@dataclass(frozen=True)
class Token:
    """A secret, and the header that carries it. With no header it is a bearer token; with no secret, no login."""

    secret: str = field(default="", repr=False)
    header: str = ""

    @classmethod
    def read(cls, secret: str, header: str = "") -> "Token":
        secret, header = secret.strip(), read_header(header)
        if header.lower() == "authorization" and " " not in secret:
            header = ""
        if not header:
            secret = re.sub(r"(?i)^(authorization:\s*)?bearer\s+", "", secret)
        elif not secret:
            raise Refusal("invalid_arguments", _("Enter the token for that header."))
        if not (secret.isascii() and secret.isprintable() and len(secret) <= LONGEST_SECRET):
            raise Refusal("invalid_arguments", _("The token is too long, or has a line break or a special character."))
        return cls(secret, header)


@dataclass(frozen=True)
class Listing:
    protocol_version: str
    definitions: list[dict[str, Any]]


def read_header(typed: str) -> str:
    header = typed.strip().removesuffix(":")
    if not re.fullmatch(r"[\w-]{0,100}", header, re.ASCII) or PROTOCOL_HEADERS.fullmatch(header):
        raise Refusal("invalid_arguments", _("A token cannot be sent in that header. A usual one is X-API-Key."))
    return header


def read_name(typed: str) -> str:
    name = one_line(typed)
    if not 0 < len(name) <= LONGEST_NAME:
        raise Refusal("invalid_arguments", _("A name needs 1 to %(most)d characters.") % {"most": LONGEST_NAME})
    return name


def add_remote(caller: Caller, *, name: str, url: str, token: Token, connector_id: UUID | None = None) -> Connector:
    """A server that asks for OAuth is saved with a problem, which its owner solves by signing in."""
    connector = _new(caller, name, connector_id)
    connector.url = read_address(url)
    _use(connector, token)
    return _add(caller, connector)


def add_local(caller: Caller, *, name: str, local_name: str) -> Connector:
    """For the command line alone."""
    connector = _new(caller, name)
    connector.local_name = local_name
    return _add(caller, connector)


def update(caller: Caller, connector: Connector, *, name: str, url: str = "", token: Token | None = None) -> None:
    """Without a token the login stays, unless the URL changes: another address never gets the stored secret."""
    caller.require(Permission.CONNECT)
    name, before = read_name(name), connector.sealed_url
    if connector.local_name and (url or token):
        raise Refusal("forbidden", _("Only the operator can change what a local connector runs."))
    moves = bool(url) and read_address(url) != connector.url
    if not moves and token is None:
        _rename(caller, connector, name)
        return
    connector.name = name
    if moves:
        connector.url = read_address(url)
    _use(connector, token or Token())
    listing = _try_login(connector)
    with transaction.atomic():
        stored = Connector.objects.select_for_update().filter(pk=connector.pk, sealed_url=before).first()
        if stored is None:
            raise Refusal("conflict", _("The connector was changed or removed in the meantime."))
        connector.checked_at = stored.checked_at
        connector.save()
        Login.objects.filter(connector=connector).delete()
        if moves:
            offers.ask_again(connector)
        if listing:
            _note(connector, listing, may_accept=True)
        record("account.login_changed", by=caller, subject=connector.id, moved=moves)


def check(caller: Caller, connector: Connector) -> None:
    """Lists the tools anew. Only a person's check can repair a login, or stand for the listing that adding skipped."""
    if connector.problem and caller.agent:
        raise Refusal("auth_failed", connector.problem, "Its owner can repair that on the connector's page.")
    listing = _list(connector)
    with transaction.atomic():
        current = Connector.objects.select_for_update().filter(pk=connector.pk, sealed_url=connector.sealed_url).first()
        if current:
            _note(current, listing, may_accept=caller.agent is None)
            Connector.objects.filter(pk=connector.pk, sealed_secret=connector.sealed_secret).update(problem="")


def checkup(account: ConnectedAccount) -> Iterator[tuple[str, bool]]:
    """For `ironbrain doctor`. It leaves the pins alone."""
    _list(specific(account, Connector))
    yield "MCP tools", True


def _new(caller: Caller, name: str, connector_id: UUID | None = None) -> Connector:
    caller.require(Permission.CONNECT)
    return Connector(
        id=connector_id or uuid4(), owner=caller.person, organization=caller.organization, name=read_name(name)
    )


def _add(caller: Caller, connector: Connector) -> Connector:
    listing = _try_login(connector)
    with transaction.atomic():
        connector.save()
        if listing:
            _note(connector, listing, may_accept=True)
        record("account.connected", by=caller, subject=connector.id, kind=connector.kind)
    return connector


@transaction.atomic
def _rename(caller: Caller, connector: Connector, name: str) -> None:
    connector.name = name
    connector.save(update_fields=["name"])
    record("account.changed", by=caller, subject=connector.id, fields=["name"])


def _use(connector: Connector, token: Token) -> None:
    if token.secret and not is_confidential(connector.url):
        raise Refusal("invalid_arguments", _("A token is only sent with encryption. Use an https:// address."))
    connector.auth = Connector.Auth.TOKEN if token.secret else Connector.Auth.NONE
    connector.secret, connector.header, connector.problem = token.secret, token.header, ""


def _try_login(connector: Connector) -> Listing | None:
    try:
        return _list(connector)
    except Failure as failure:
        if failure.fate is not Fate.UNAUTHORIZED or connector.sealed_secret:
            raise
    if not uses_oauth(connector.url):
        raise Refusal("auth_failed", _("%(host)s needs a token.") % {"host": connector.host})
    connector.auth, connector.problem = Connector.Auth.OAUTH, not_signed_in().message
    return None


def _list(connector: Connector) -> Listing:
    return with_new_session(connector, lambda session: Listing(session.protocol_version, session.list_tools()))


def _note(connector: Connector, listing: Listing, *, may_accept: bool) -> None:
    pins.note_listing(connector, listing.definitions)
    if may_accept and connector.checked_at is None:
        pins.accept_first_listing(connector)
    connector.protocol_version, connector.checked_at = listing.protocol_version[:20], timezone.now()
    connector.save(update_fields=["protocol_version", "checked_at"])
