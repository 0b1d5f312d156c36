"""Connecting, repairing and setting up mail accounts. A login is tested before it is saved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller, specific
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.accounts.providers.models import Grant, discard_unused_grants
from ironbrain.accounts.providers.presets import PRESETS, preset_for_servers
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from ironbrain.network.endpoints import Endpoint
from outbox.integrations.mail import imap, smtp
from outbox.integrations.mail.addresses import parse_address
from outbox.integrations.mail.models import Identity, MailAccount


@dataclass(frozen=True, kw_only=True)
class Login:
    """Where and as whom to log in. Each field is `MailAccount`'s of the same name."""

    username: str = ""
    smtp_username: str = ""
    secret: str = field(default="", repr=False)
    oauth: Grant | None = None
    imap_url: str = ""
    smtp_url: str = ""
    imap_certificate: str = ""
    smtp_certificate: str = ""


# A repair writes only these: it takes seconds, in which a folder may have been hidden.
LOGIN_COLUMNS = [each.name for each in fields(Login) if each.name != "secret"]
LOGIN_COLUMNS += ["sealed_secret", "problem", "features", "files_sent_copy"]


def add_account(caller: Caller, address: str, login: Login, *, check: bool = True) -> MailAccount:
    caller.require(Permission.CONNECT)
    sender = parse_address(address)
    account = _with_login(MailAccount(address=sender.address, name=sender.address), login)
    require_new(caller, account.address)
    if check:
        check_login(account)
    account.owner, account.organization = caller.person, caller.organization
    account.files_sent_copy = _files_sent_copy(account)
    with transaction.atomic():
        require_new(caller, account.address)
        account.save()
        account.identities.create(address=account.address, name=sender.name or caller.person.name, is_default=True)
        record("account.connected", by=caller, subject=account.id, kind=account.kind)
    return account


def require_new(caller: Caller, address: str) -> None:
    if MailAccount.objects.filter(owner=caller.person, organization=caller.organization, address__iexact=address):
        message = _("%(address)s is already connected.") % {"address": address}
        raise Refusal("conflict", message, _("Its page, under Accounts, changes its password and servers."))


def change_login(caller: Caller, account: MailAccount, login: Login) -> MailAccount:
    """Also repairs it. Without a new secret the stored one is kept, but only for the servers it was given for."""
    trial = _with_login(MailAccount(address=account.address), login)
    if not (login.secret or login.oauth):
        if {trial.imap, trial.smtp} - {account.imap, account.smtp, None}:
            message = _("Enter the password again: the stored one is never sent to another server or certificate.")
            raise Refusal("invalid_arguments", message)
        trial.secret = account.secret
    check_login(trial)
    if trial.smtp_url != account.smtp_url:
        account.files_sent_copy = _files_sent_copy(trial)
    for each in fields(Login):
        setattr(account, each.name, getattr(trial, each.name))
    account.problem = ""
    with transaction.atomic():
        account.save(update_fields=LOGIN_COLUMNS)
        discard_unused_grants(account.owner_id)
        record("account.login_changed", by=caller, subject=account.id)
    imap.forget(account.id)
    return account


def retry_login(caller: Caller, account: MailAccount) -> None:
    """Tries the stored login once, for a person who has mended something at the provider."""
    stored = Login(**{each.name: getattr(account, each.name) for each in fields(Login)})
    if account.problem:
        change_login(caller, account, stored)
    else:
        check_login(account)


def check_login(account: MailAccount) -> None:
    if not (account.secret or account.oauth):
        raise Refusal("invalid_arguments", _("The password is empty."))
    preset = preset_for_servers(imap_url=account.imap_url)
    if preset and not preset.takes_passwords and not account.oauth:
        raise Refusal("auth_failed", preset.note)
    list(checkup(account))


def checkup(connected: ConnectedAccount) -> Iterator[tuple[str, bool]]:
    """Logs in to each server, or raises its refusal."""
    account = specific(connected, MailAccount)
    if account.imap:
        imap.open_client(account).drop()
        yield "IMAP", True
    if account.smtp:
        smtp.check_login(account)
        yield "SMTP", True


@transaction.atomic
def change_settings(caller: Caller, account: MailAccount, **settings: Any) -> None:
    for name, value in settings.items():
        setattr(account, name, value)
    account.save(update_fields=list(settings))
    record("account.changed", by=caller, subject=account.id, fields=sorted(settings))


@transaction.atomic
def save_identity(caller: Caller, identity: Identity) -> None:
    others = identity.account.identities.exclude(pk=identity.pk)
    if others.filter(address__iexact=identity.address).exists():
        raise Refusal("conflict", _("%(address)s already is an identity here.") % {"address": identity.address})
    identity.is_default = identity.is_default or not others.filter(is_default=True).exists()
    if identity.is_default:
        others.update(is_default=False)
    identity.save()
    record("account.changed", by=caller, subject=identity.account_id, fields=["identities"])


@transaction.atomic
def remove_identity(caller: Caller, identity: Identity) -> None:
    if identity.is_default:
        raise Refusal("conflict", _("The default identity stays."), _("Make another one the default first."))
    identity.delete()
    record("account.changed", by=caller, subject=identity.account_id, fields=["identities"])


def _with_login(account: MailAccount, login: Login) -> MailAccount:
    if not (login.imap_url or login.smtp_url):
        raise Refusal("invalid_arguments", _("An account needs an IMAP server, an SMTP server, or both."))
    for each in fields(Login):
        setattr(account, each.name, getattr(login, each.name))
    account.imap_url, account.smtp_url = _canonical(login.imap_url, "imap"), _canonical(login.smtp_url, "smtp")
    account.username = login.username.strip() or account.address
    if re.search(r"[\0-\x08\n-\x1f]", account.username + account.smtp_username + login.secret):
        raise Refusal("invalid_arguments", _("The user name or password holds a line break or a control character."))
    if preset_for_servers(account.imap_url, account.smtp_url) is PRESETS["gmail"]:
        account.secret = "".join(login.secret.split())  # Google shows app passwords in groups, with no-break spaces
    return account


def _canonical(url: str, protocol: str) -> str:
    try:
        return Endpoint.parse(url, protocol).url(protocol) if url else ""
    except ValueError as error:
        raise Refusal("invalid_arguments", _("The %s server is not valid.") % protocol.upper(), error) from None


def _files_sent_copy(account: MailAccount) -> bool:
    preset = preset_for_servers(smtp_url=account.smtp_url)
    return bool(preset and preset.files_sent_copy)
