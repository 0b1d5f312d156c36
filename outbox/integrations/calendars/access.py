"""Which calendars and appointments a caller may reach."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.utils.translation import gettext

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal, invalid
from outbox.policy import may_read

from .ical.series import Occurrence, Series
from .ical.values import Moment, read_moment, spell
from .models import KIND, Calendar, Entry

MOST_CHOICES = 50


@dataclass(frozen=True)
class Reference:
    """An appointment's id: the entry, and for an occurrence of a series its slot."""

    entry_id: UUID
    key: str = ""

    @classmethod
    def read(cls, text: str) -> "Reference":
        entry_id, _, key = text.strip().partition("_")
        with suppress(ValueError):
            return cls(UUID(entry_id), key and spell(read_moment(key)))
        raise no_such_appointment()

    def __str__(self) -> str:
        return f"{self.entry_id}_{self.key}" if self.key else str(self.entry_id)

    @property
    def slot(self) -> Moment | None:
        return read_moment(self.key) if self.key else None

    def within(self, series: Series) -> Occurrence:
        occurrence = series.at(self.slot)
        if occurrence is None:
            raise no_such_appointment()
        return occurrence


def no_such_appointment() -> Refusal:
    return Refusal(
        "not_found", gettext("There is no such appointment."), "It may be gone or moved. get_agenda gives current ids."
    )


def calendars_of(caller: Caller) -> list[Calendar]:
    account_ids = [account.id for account in caller.accounts_of(KIND)]
    return list(Calendar.objects.filter(account__in=account_ids, is_shown=True).select_related("account"))


def default_among(caller: Caller, calendars: Sequence[Calendar]) -> Calendar | None:
    """The person's own choice. That of someone who shares an account with them is not theirs."""
    writable = [calendar for calendar in calendars if calendar.writable]
    chosen = [
        calendar for calendar in writable if calendar.is_default and calendar.account.owner_id == caller.person.id
    ]
    return next(iter(chosen), writable[0] if len(writable) == 1 else None)


def named(calendars: Sequence[Calendar], id_or_name: str) -> list[Calendar]:
    wanted = id_or_name.strip().casefold()
    by_id = [calendar for calendar in calendars if str(calendar.id) == wanted]
    return by_id or [calendar for calendar in calendars if calendar.name.casefold() == wanted]


def require_some(calendars: Sequence[Calendar]) -> Sequence[Calendar]:
    if not calendars:
        hint = "On the account's page, your user chooses which are shown and which count as busy."
        raise Refusal("missing_config", gettext("No calendar is switched on for this."), hint)
    return calendars


def access_calendar(calendars: Sequence[Calendar], id_or_name: str | None, *, with_names: bool = True) -> Calendar:
    """The named calendar, or the only one."""
    require_some(calendars)
    fitting = named(calendars, id_or_name) if id_or_name else calendars
    if len(fitting) == 1:
        return fitting[0]
    choices = ", ".join(
        f"{c.id} ({c.name[:80]})" if with_names else str(c.id) for c in (fitting or calendars)[:MOST_CHOICES]
    )
    if fitting:
        raise invalid(f"There are several calendars, so calendarId is needed: {choices}.", "get_agenda reads them all.")
    raise Refusal(
        "not_found",
        gettext("There is no such calendar. These exist: %(choices)s.") % {"choices": choices},
        "Pass one as calendarId.",
    )


def access_calendar_to_write(caller: Caller, id_or_name: str | None) -> Calendar:
    calendars = calendars_of(caller)
    if not id_or_name and (default := default_among(caller, calendars)):
        return default
    fitting = calendars if id_or_name else [calendar for calendar in calendars if calendar.writable] or calendars
    with_names = all(may_read(caller, account) for account in caller.accounts_of(KIND))
    return require_writable(access_calendar(fitting, id_or_name, with_names=with_names))


def require_writable(calendar: Calendar) -> Calendar:
    if not calendar.writable:
        raise Refusal("forbidden", gettext("That calendar is read-only."), "list_calendars says which are writable.")
    return calendar


def find_entry(caller: Caller, reference: Reference) -> Entry | None:
    account_ids = [account.id for account in caller.accounts_of(KIND)]
    entries = Entry.objects.filter(id=reference.entry_id, calendar__account__in=account_ids, calendar__is_shown=True)
    return entries.select_related("calendar__account").first()


def access_entry(caller: Caller, reference: Reference) -> Entry:
    entry = find_entry(caller, reference)
    if entry is None:
        raise no_such_appointment()
    return entry
