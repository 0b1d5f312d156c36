"""Checks of a whole installation. Each only reads, and a failure says how to mend it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx2
from django.conf import settings
from django.core.management import CommandError
from django.db import Error, connections
from django.utils.module_loading import import_string
from kombu.exceptions import OperationalError

from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal
from ironbrain.celery import app
from ironbrain.network.http import http_client
from ironbrain.server import databases, health, keycheck
from ironbrain.server.models import Installation


@dataclass(frozen=True)
class Finding:
    area: str
    passed: bool
    advice: str = ""


def examine() -> Iterator[Finding]:
    database = _run("Database", _database)
    yield database
    yield _run("Broker", _broker)
    yield _run("Public URL", _public_url)
    if not database.passed:
        return
    yield _run("Worker", _worker)
    keys = _run("Keys", _keys)
    yield keys
    if keys.passed:
        for account in list(ConnectedAccount.objects.order_by("kind", "created_at")):
            yield from _account(account)


def _run(area: str, check: Callable[[], str]) -> Finding:
    advice = check()
    return Finding(area, not advice, advice)


def _database() -> str:
    try:
        due = any(map(databases.has_due_migrations, connections))
    except Error as error:
        return f"{' '.join(str(error).split())} Check DATABASE_URL and its server, or the data folder's rights."
    return "It is new or from an earlier release. `ironbrain serve` migrates it." if due else ""


def _broker() -> str:
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError as error:
        return f"{error} Check REDIS_URL, and that Redis is running."
    return ""


def _worker() -> str:
    if health.workers_answer():
        return ""
    last = health.last_beat()
    silence = f"None has answered since {last:%Y-%m-%d %H:%M} UTC" if last else "None has ever answered"
    return f"{silence}, so approved actions wait. Start `ironbrain serve`; if it runs, read its log."


def _keys() -> str:
    try:
        for installation in Installation.objects.all():
            keycheck.check_proof(installation.sealed_proof, installation.signature)
    except CommandError as error:
        return str(error)
    return ""


def _public_url() -> str:
    url, allowed = settings.PUBLIC_URL, settings.PRIVATE_HOSTS
    host = urlsplit(url).hostname or ""
    if url.startswith("http:") and host not in ("localhost", "127.0.0.1", "::1"):
        return f"{url} is not encrypted, and OAuth clients refuse that. Put a proxy with TLS in front."
    settings.PRIVATE_HOSTS = [*allowed, host]  # The operator chose this address, so it may be a private one.
    try:
        with http_client(timeout=10, allow_http=True) as client:
            answer = client.get(f"{url}/.well-known/oauth-authorization-server")
    except (httpx2.HTTPError, Refusal) as error:
        return f"{url} cannot be reached: {error}. Start `ironbrain serve`; check IRONBRAIN_PUBLIC_URL and the proxy."
    finally:
        settings.PRIVATE_HOSTS = allowed
    if f'"{url}"' not in answer.text:
        return (
            f"{url} answers with status {answer.status_code}, and not as this installation. The server needs the same "
            "IRONBRAIN_PUBLIC_URL, and the proxy has to pass the header Host."
        )
    return ""


def _account(account: ConnectedAccount) -> Iterator[Finding]:
    """Named by its id, so that the output can be shared."""
    kind, name = ACCOUNT_KINDS[account.kind], f"{account.kind} account {account.id}"
    repair = f"Its owner can repair it at {settings.PUBLIC_URL}/connections."
    if account.problem:
        yield Finding(name, False, f"Its login was refused, and is not tried again. {repair}")
        return
    try:
        for area, passed in import_string(kind.checkup)(account):
            yield Finding(f"{name}: {area}", passed, "" if passed else repair)
    except Refusal as refusal:
        yield Finding(name, False, str(refusal) if refusal.hint else f"{refusal} {repair}")
