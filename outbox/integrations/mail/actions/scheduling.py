"""When a message is to be sent."""

from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import invalid
from outbox.times import NotATime, read_time

CLOCK_SKEW = timedelta(minutes=5)
FURTHEST_AHEAD = timedelta(days=366)
HINT = "Write it like 2027-03-01T09:00:00+01:00 or tomorrow 9:00. whoami gives the time and the zone."


def parse_send_at(caller: Caller, typed: str) -> datetime | None:
    """A time without an offset is the person's local time."""
    if not typed.strip():
        return None
    try:
        moment = read_time(typed, caller.person.zone, "sendAt")
    except NotATime as refusal:
        raise invalid(refusal.message, HINT) from None
    if not isinstance(moment, datetime):
        raise invalid(f"sendAt: “{typed}” has no time of day.", HINT)
    return checked_send_at(moment)


def checked_send_at(moment: datetime | None) -> datetime | None:
    now = timezone.now()
    if moment and moment < now - CLOCK_SKEW:
        raise invalid(_("The time to send it has passed."), _("Leave it out to send at once."))
    if moment and moment > now + FURTHEST_AHEAD:
        raise invalid(_("A message can be scheduled at most a year ahead."))
    return moment
