"""IServ's pages show the school's mail and events too, and must not show what the ordinary accounts withhold."""

from urllib.parse import urlsplit

from django.db.models import Q

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal
from outbox.integrations.calendars.models import CalendarAccount
from outbox.integrations.mail.models import MailAccount
from outbox.policy import Policy

from .models import IServAccount

ORDINARY_TOOLS = {"mail": "list_emails", "calendar": "get_agenda"}


def check_no_side_door(caller: Caller, account: IServAccount, kind: str) -> None:
    if is_withheld(caller, account, kind):
        raise Refusal(
            "denied_by_policy",
            f"The school's {kind} is connected as an account of its own, and reading that is restricted.",
            f"Use {ORDINARY_TOOLS[kind]}, if you have it.",
        )


def is_withheld(caller: Caller, account: IServAccount, kind: str) -> bool:
    # The gate has narrowed `caller` to the IServ account.
    whole, policy = Caller(caller.membership, caller.agent), Policy(caller.organization.id)
    twins = _mailboxes(account) if kind == "mail" else _calendars(account)
    return any(hides or not policy.lets_read(whole, twin) for twin, hides in twins)


def _mailboxes(account: IServAccount) -> list[tuple[ConnectedAccount, bool]]:
    """Each with whether it hides something. One that was set up by hand may have an alias as its address."""
    return [
        (each, bool(each.hidden_folders))
        for each in MailAccount.objects.filter(_same_owner(account))
        if each.address.lower() == account.address.lower() or _is_same_login(account, each.imap_url, each.username)
    ]


def _calendars(account: IServAccount) -> list[tuple[ConnectedAccount, bool]]:
    return [
        (each, each.calendars.filter(is_shown=False).exists())
        for each in CalendarAccount.objects.filter(_same_owner(account))
        if _is_same_login(account, each.url, each.username)
    ]


def _same_owner(account: IServAccount) -> Q:
    return Q(owner=account.owner_id, organization=account.organization_id)


def _is_same_login(account: IServAccount, url: str, username: str) -> bool:
    """At the school's host or one below it, by the account's name with or without a domain."""
    is_at_school = f".{urlsplit(url).hostname}".endswith(f".{urlsplit(account.origin).hostname}")
    return is_at_school and username.partition("@")[0].lower() == account.username
