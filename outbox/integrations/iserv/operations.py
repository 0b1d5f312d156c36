"""Everything that IServ adds to the catalog."""

from datetime import datetime
from uuid import UUID

from django.conf import settings
from django.urls import reverse
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import Resource, declare, operation
from ironbrain.catalog.schemas import Arguments, ReadArguments, Result, Untrusted
from outbox import names

from . import batch, reading, search, status
from .actions import events, mail, messenger, notifications
from .models import KIND, SCHOOL_ZONE
from .modules import Availability, module_matrix
from .routes import ROUTES
from .sessions import access_school, choose_school

__all__ = ["batch", "events", "mail", "messenger", "notifications", "reading", "search"]


class Modules(Result):
    modules: dict[str, Availability]


class AuthStatus(Untrusted, Modules):
    account_id: UUID
    authenticated: bool
    school: str
    account: str
    display_name: str | None = None
    checked_at: datetime | None = None
    problem: str | None = None
    hint: str | None = None


class SignInLink(Result):
    url: str
    hint: str = (
        "Give your user this link. They enter school, account and password there, and never tell them to you. "
        "iserv_auth_status then shows whether it worked."
    )


def _school(caller: Caller, arguments: ReadArguments) -> list[ConnectedAccount]:
    return [choose_school(caller, arguments.account_id)]


@operation("GET iserv/auth/status", scope=KIND, account_kind=KIND, reads=_school)
def iserv_auth_status(caller: Caller, arguments: ReadArguments) -> AuthStatus:
    """Whether IServ is signed in, as whom, and which modules the school has."""
    account, hint = access_school(caller, arguments.account_id), None
    try:
        status.refresh_if_stale(account)
    except Refusal as refusal:
        if not account.problem:
            raise
        account.checked_at, hint = None, refusal.hint
    return AuthStatus(
        account_id=account.id,
        authenticated=not account.problem,
        school=account.host,
        account=account.username,
        display_name=account.display_name or None,
        modules=module_matrix(account.segments),
        checked_at=account.checked_at and account.checked_at.astimezone(SCHOOL_ZONE).replace(microsecond=0),
        problem=account.problem or None,
        hint=hint,
    )


@operation("GET iserv/modules", scope=KIND, account_kind=KIND, reads=_school, over_mcp=False)
def iserv_modules(caller: Caller, arguments: ReadArguments) -> Modules:
    """Which modules the school has."""
    account = access_school(caller, arguments.account_id)
    status.refresh_if_stale(account)
    return Modules(modules=module_matrix(account.segments))


@operation("GET iserv/auth/start-browser", scope=KIND)
def iserv_auth_start_browser(caller: Caller, arguments: Arguments) -> SignInLink:
    """The link at which your user connects IServ, the school platform, or signs in again."""
    broken = [each for each in caller.accounts_of(KIND) if each.problem and each.owner_id == caller.person.id]
    path = reverse("iserv-account", args=[broken[0].id]) if broken else reverse("iserv-connect")
    return SignInLink(url=settings.PUBLIC_URL + path)


for _uri, _name, _description, _operation in (
    ("iserv://routes", "IServ routes", "Every route in the IServ catalog.", "iserv_search_routes"),
    ("iserv://modules", "IServ modules", "Which modules the school has.", "iserv_modules"),
    ("iserv://auth/status", "IServ status", "Whether IServ is signed in, and as whom.", "iserv_auth_status"),
):
    declare(Resource(uri=_uri, name=_name, description=_description, operation=_operation))

names.READS |= {route.tool: format_lazy("IServ: {}", _(route.summary)) for route in ROUTES.values() if route.read}
names.READS |= {"iserv_auth_status": _("IServ status"), "iserv_modules": _("IServ modules")}
