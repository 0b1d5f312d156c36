"""The school's mail and calendars, as ordinary accounts beside the IServ account."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from ironbrain.stored_text import translated
from outbox.integrations.calendars import connecting as calendars
from outbox.integrations.calendars.models import CalendarAccount
from outbox.integrations.mail.connecting import services as mail
from outbox.integrations.mail.models import MailAccount

from .models import IServAccount

IMAP_PORT, SMTP_PORT = 993, 465


def mail_of(account: IServAccount) -> MailAccount | None:
    own = MailAccount.objects.filter(owner=account.owner_id, organization=account.organization_id)
    return own.filter(address__iexact=account.address).first()


def calendars_of(account: IServAccount) -> CalendarAccount | None:
    own = CalendarAccount.objects.filter(owner=account.owner_id, organization=account.organization_id)
    return own.filter(url__startswith=f"{account.origin}/", username__iexact=account.username).first()


def connect(caller: Caller, account: IServAccount, *, mail: bool, calendars: bool) -> list[str]:
    """Adds those that are wanted, and passes a new password on to those that are there. Says what failed."""
    if account.problem:
        return [_("Sign in to IServ again first.")]
    return [
        *_trying(lambda: _connect_mail(caller, account, mail), _("The school's mail is not connected: %(why)s")),
        *_trying(
            lambda: _connect_calendars(caller, account, calendars),
            _("The school's calendars are not connected: %(why)s"),
        ),
    ]


def _trying(step: Callable[[], None], message: str) -> list[str]:
    try:
        step()
    except Refusal as refusal:
        return [
            message % {"why": translated(refusal.message)}
            + " "
            + _("You can also set that up by hand, under Accounts.")
        ]
    return []


def _connect_mail(caller: Caller, account: IServAccount, wanted: bool) -> None:
    host = account.host if account.host.endswith("]") else account.host.rsplit(":", 1)[0]
    servers: dict[str, Any] = {"imap_url": f"imaps://{host}:{IMAP_PORT}", "smtp_url": f"smtps://{host}:{SMTP_PORT}"}
    login = mail.Login(username=account.username, secret=account.secret, **servers)
    existing = mail_of(account)
    # A mailbox that its owner set up in another way stays as it is.
    is_ours = all(getattr(existing, name, None) == url for name, url in servers.items())
    if existing is None and wanted:
        mail.add_account(caller, account.address, login)
    elif existing and is_ours and (existing.problem or existing.secret != account.secret):
        mail.change_login(caller, existing, login)


def _connect_calendars(caller: Caller, account: IServAccount, wanted: bool) -> None:
    existing = calendars_of(account)
    if existing is None and wanted:
        url = f"{account.origin}/caldav/"
        calendars.connect_caldav(caller, url=url, username=account.username, password=account.secret)
    elif existing and (existing.problem or existing.secret != account.secret):
        calendars.repair(caller, existing, secret=account.secret)
