"""The week, and the day around a proposal. Each is drawn from our copy at once, and again when the servers answer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import F
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page
from outbox.access import access_action, visible_actions
from outbox.content import thaw
from outbox.kinds import KINDS
from outbox.models import Revision, Status
from outbox.times import read_day

from ..access import calendars_of
from ..actions.content import Change, change_in
from ..actions.wording import span_in_words
from ..agenda import Appointment, read_agenda
from ..ical.blocks import Broken
from ..ical.series import Occurrence, Window
from ..ical.values import DAY, instant, is_day, wall
from ..models import Calendar
from ..results import local
from ..typed.spans import window_around
from .grid import Grid, Item

SHADES = 6
LONGEST_CHECK, MOST_CLASHES = 90 * DAY, 8


@require_safe
@member_page
def week(request: HttpRequest, caller: Caller) -> HttpResponse:
    zone, calendars = caller.person.zone, calendars_of(caller)
    window = window_around(read_day(request.GET.get("date") or "today", zone, "date"), "week", zone)
    days = [wall(window.start, zone).date() + DAY * number for number in range(7)]
    agenda = read_agenda(calendars, window, ask_servers="fresh" in request.GET)
    proposals = _proposals(caller)
    staying = [each for each in agenda.appointments if not any(change.replaces(each) for change in proposals.values())]
    waiting = [item for action_id, change in proposals.items() for item in _proposed(change, window, action_id)]
    context = {
        "grid": Grid.of([*(_item(each, calendars) for each in staying), *waiting], days, zone),
        "agenda": agenda,
        "legend": [(calendar, _shade(calendar, calendars)) for calendar in calendars],
        "waiting": waiting,
        "first": days[0],
        "last": days[-1],
        "earlier": days[0] - 7 * DAY,
        "later": days[-1] + DAY,
        "today": timezone.localdate(),
    }
    return render(request, "calendars/week.html", context)


@require_safe
@member_page
def timeline(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponse:
    action = access_action(caller, action_id)
    change = change_in(thaw(action, action.current_revision()))
    if change is None:
        raise Http404
    return render(request, "calendars/timeline.html", day_around(caller, change, ask_servers=True))


def day_around(caller: Caller, change: Change, *, ask_servers: bool) -> dict[str, Any]:
    """Among the viewer's own calendars: an approver is not shown the owner's other accounts."""
    zone, calendars = caller.person.zone, calendars_of(caller)
    day, last = (local(moment, zone).date() for moment in change.shown.times())
    checked = LONGEST_CHECK if change.shown.series_start else min(last + DAY - day, LONGEST_CHECK)
    today, window = Window.of(day, day + DAY, zone), Window.of(day, day + checked, zone)
    agenda = read_agenda(calendars, window, ask_servers=ask_servers)
    others = [each for each in agenda.appointments if not change.replaces(each)]
    proposed = _occurrences(change, window)
    clashes = _clashes(others, proposed, window) if change.new else []
    items = [_item(each, calendars, clash=each in clashes) for each in others if today.holds(each.start, each.end)]
    return {
        "grid": Grid.of([*_proposed(change, today, None), *items], [day], zone),
        "agenda": agenda,
        "day": day,
        "takes_time": bool(change.new),
        "clashes": [(each.occurrence.event.summary, _in_words(each, window)) for each in clashes[:MOST_CLASHES]],
        "more_clashes": len(clashes[MOST_CLASHES:]),
    }


def _clashes(others: list[Appointment], proposed: list[Occurrence], window: Window) -> list[Appointment]:
    spans = [(instant(each.start, window.zone), instant(each.end, window.zone)) for each in proposed]
    return [o for o in others if o.blocks_time and any(max(o.start, start) < min(o.end, end) for start, end in spans)]


def _in_words(appointment: Appointment, window: Window) -> str:
    times = appointment.occurrence.start, appointment.occurrence.end
    return span_in_words(*(moment if is_day(moment) else local(moment, window.zone) for moment in times))


def _shade(calendar: Calendar, calendars: Sequence[Calendar]) -> str:
    return f"shade-{calendars.index(calendar) % SHADES}"


def _item(each: Appointment, calendars: Sequence[Calendar], *, clash: bool = False) -> Item:
    looks = {_shade(each.calendar, calendars): True, "free": not each.blocks_time, "clash": clash}
    look = " ".join(name for name, applies in looks.items() if applies)
    return Item(each.occurrence, each.calendar.name, look, _("Clash") if clash else "")


def _occurrences(change: Change, window: Window, *, before: bool = False) -> list[Occurrence]:
    with suppress(Broken):
        return change.occurrences(window, before=before)
    return []


def _proposed(change: Change, window: Window, action_id: UUID | None) -> list[Item]:
    """What it would put there, and what it would take away from another time."""
    url = reverse("outbox-action", args=[action_id]) if action_id else ""
    new, old = _occurrences(change, window), _occurrences(change, window, before=True)
    stay = {(each.start, each.end) for each in new}
    gone = _("Moves") if change.new else _("To be deleted")
    return [
        *(Item(each, change.calendar_name, "proposed", _("Proposed"), url) for each in new),
        *(Item(each, change.calendar_name, "leaving", gone, url) for each in old if (each.start, each.end) not in stay),
    ]


def _proposals(caller: Caller) -> dict[UUID, Change]:
    kinds = [name for name, kind in KINDS.items() if kind.scope == "calendar:write"]
    waiting = visible_actions(caller).filter(status=Status.PENDING, kind__in=kinds, expires_at__gt=timezone.now())
    revisions = Revision.objects.filter(action__in=waiting, number=F("action__revision")).select_related("action")
    changes = {revision.action_id: change_in(thaw(revision.action, revision)) for revision in revisions}
    return {action_id: change for action_id, change in changes.items() if change}
