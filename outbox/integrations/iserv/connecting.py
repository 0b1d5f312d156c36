"""Signing in at a school, for a new account or to repair one."""

import re
import time
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import TypeAdapter, ValidationError

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from ironbrain.network.addresses import parse_url

from . import companions, status
from .models import KIND, IServAccount
from .wire import login
from .wire.link import Link
from .wire.matrix import Matrix

CODE_SECONDS = 10 * 60


@dataclass(kw_only=True)
class SignIn:
    origin: str
    username: str
    password: str = field(repr=False)
    with_mail: bool = False
    with_calendars: bool = False


@dataclass
class Paused:
    """A sign-in that waits for its second factor. It travels sealed in the form, so an abandoned one leaves nothing."""

    sign_in: SignIn
    form: login.Form
    session: str = field(repr=False)
    membership_id: UUID
    until: float

    def sealed(self) -> str:
        return seal(TypeAdapter(Paused).dump_json(self).decode())


@dataclass
class Connected:
    account: IServAccount
    shortfalls: list[str]
    """What did not work beside the login."""


def read_school(typed: str) -> str:
    """The origin, from a bare name or from any address inside IServ."""
    try:
        url = parse_url(typed)
        if url.userinfo:
            raise ValueError
    except ValueError:
        hint = _("It should look like school.example.")
        raise Refusal("invalid_arguments", _("This is not a school's address."), hint) from None
    return f"https://{url.netloc.decode().removesuffix(':443')}"


def read_username(typed: str) -> str:
    """People also type their email address, or their name with a space."""
    name = ".".join(typed.partition("@")[0].lower().split())
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", name):
        hint = _("It has only the letters a to z, digits, dots, hyphens and underscores, as in first.last.")
        raise Refusal("invalid_arguments", _("This is not an IServ account."), hint)
    return name


def begin(caller: Caller, sign_in: SignIn) -> Connected | Paused:
    account = _account_for(caller, sign_in)
    if not sign_in.password:
        raise Refusal("invalid_arguments", _("The password is empty."))
    link = Link(sign_in.origin, sign_in.username, sign_in.password)
    with link.browser.http:
        try:
            login.log_in(link.browser, sign_in.username, sign_in.password)
        except login.CodeNeeded as needed:
            return Paused(sign_in, needed.form, link.session, caller.membership.id, time.time() + CODE_SECONDS)
        return _finish(caller, account, sign_in, link)


def unpause(caller: Caller, sealed: str) -> Paused:
    try:
        paused = TypeAdapter(Paused).validate_json(unseal(sealed))
        if paused.membership_id == caller.membership.id and time.time() < paused.until:
            return paused
    except (Refusal, ValidationError, ValueError):
        pass
    raise Refusal("expired", _("This sign-in has run out."), _("Enter your password again."))


def enter_code(caller: Caller, paused: Paused, typed: str) -> Connected | Paused:
    """Is still paused after a wrong code."""
    code, sign_in = re.sub(r"[\s-]", "", typed), paused.sign_in
    if not re.fullmatch(r"[0-9]{6}", code):
        raise Refusal("invalid_arguments", _("The code has six digits."))
    account = _account_for(caller, sign_in)
    link = Link(sign_in.origin, sign_in.username, sign_in.password)
    link.resume(paused.session)
    with link.browser.http:
        try:
            login.enter_code(link.browser, paused.form, code)
        except login.CodeNeeded as needed:
            return Paused(sign_in, needed.form, link.session, paused.membership_id, paused.until)
        return _finish(caller, account, sign_in, link)


def _account_for(caller: Caller, sign_in: SignIn) -> IServAccount:
    caller.require(Permission.CONNECT)
    whose = {"owner": caller.person, "organization": caller.organization}
    where = {"origin": sign_in.origin, "username": sign_in.username}
    # Connecting the same account again repairs it.
    return IServAccount.objects.filter(**whose, **where).first() or IServAccount(**whose, **where)


def _finish(caller: Caller, account: IServAccount, sign_in: SignIn, link: Link) -> Connected:
    is_new = account._state.adding
    status.look_around(account, link)
    shortfalls = _open_messenger(account, link)
    account.name = f"{account.username} ({account.host})"[:254]
    account.secret, account.problem = sign_in.password, ""
    account.sealed_session, account.session_at, account.checked_at = seal(link.session), timezone.now(), None
    with transaction.atomic():
        account.save(force_update=not is_new)
        record("account.connected" if is_new else "account.login_changed", by=caller, subject=account.id, kind=KIND)
    shortfalls += companions.connect(caller, account, mail=sign_in.with_mail, calendars=sign_in.with_calendars)
    return Connected(account, shortfalls)


def _open_messenger(account: IServAccount, link: Link) -> list[str]:
    try:
        if "messenger" in account.segments:
            Matrix(link).user_id  # noqa: B018
    except Refusal:
        return [_("The messenger did not let us in. It is tried again whenever an agent uses it.")]
    return []
