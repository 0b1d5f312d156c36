"""The list of an account's calendars: what its server has, and what its owner chose."""

from django.db import transaction
from django.db.models import QuerySet

from ironbrain.accounts.access import Caller
from ironbrain.events.log import record
from outbox.integrations.mail.models import MailAccount
from outbox.text import one_line

from .dav.discovery import Found, FoundCalendar, discover
from .dav.server import Server, noting_failed_login
from .models import Calendar, CalendarAccount


def rediscover(account: CalendarAccount) -> None:
    row = CalendarAccount.objects.filter(id=account.id)
    if account.is_subscription:
        # A mailbox may have been connected since, and what its address declined takes no time.
        row.update(addresses=own_addresses(account, []))
        return
    with noting_failed_login(account):
        found = discover(Server(account))
    with transaction.atomic():
        if row.select_for_update().exists():
            store(account, found)


def arrange(caller: Caller, account: CalendarAccount, *, shown: set[str], blocking: set[str], default: str) -> None:
    """Sets, by their ids, which calendars agents see, which count as busy, and which takes new appointments."""
    with transaction.atomic():
        for calendar in account.calendars.all():
            calendar.is_shown, calendar.blocks_time = str(calendar.id) in shown, str(calendar.id) in blocking
            calendar.is_default = str(calendar.id) == default and calendar.writable and calendar.is_shown
            if calendar.is_default:
                _defaults_beside(account).update(is_default=False)
            calendar.save(update_fields=["is_shown", "blocks_time", "is_default"])
        record("account.changed", by=caller, subject=account.id, fields=["calendars"])


def label(text: str) -> str:
    return one_line(text)[:254]


def store(account: CalendarAccount, found: Found) -> None:
    account.addresses = own_addresses(account, found.addresses)
    account.sends_invitations = found.sends_invitations
    account.save(update_fields=["addresses", "sends_invitations"])
    # A hidden calendar stays, so that it is still hidden if the server lists it again.
    account.calendars.filter(is_shown=True).exclude(url__in=[calendar.url for calendar in found.calendars]).delete()
    calendars = [_store_calendar(account, calendar) for calendar in sorted(found.calendars, key=_preference)]
    candidates = [calendar for calendar in calendars if calendar.writable and calendar.is_shown]
    if candidates and not _defaults_beside(account).exists():
        account.calendars.filter(id=candidates[0].id).update(is_default=True)


def own_addresses(account: CalendarAccount, by_server: list[str]) -> list[str]:
    """The server invites only in the name of one that it knows, so those come first."""
    login = account.username.lower()
    mailboxes = MailAccount.objects.filter(owner=account.owner_id, organization=account.organization_id)
    aliases = [identity.address.lower() for mailbox in mailboxes for identity in mailbox.senders()]
    known = sorted(by_server, key=lambda address: address != login) + [login] * ("@" in login)
    return list(dict.fromkeys([*known, account.owner.email, *aliases]))


def _preference(calendar: FoundCalendar) -> tuple[bool, bool, str]:
    return not calendar.is_default, not calendar.blocks_time, calendar.name.casefold()


def _store_calendar(account: CalendarAccount, found: FoundCalendar) -> Calendar:
    facts = {"name": label(found.name), "writable": found.writable}
    first_facts = facts | {"blocks_time": found.blocks_time}
    return account.calendars.update_or_create(url=found.url, defaults=facts, create_defaults=first_facts)[0]


def _defaults_beside(account: CalendarAccount) -> QuerySet[Calendar]:
    same_person = {"account__owner_id": account.owner_id, "account__organization_id": account.organization_id}
    return Calendar.objects.filter(is_default=True, **same_person)
