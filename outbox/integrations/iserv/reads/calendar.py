"""Events and holidays."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.utils.timezone import localdate

from ironbrain.catalog.errors import Refusal
from outbox.times import read_day

from ..markup import unrecognized
from ..models import SCHOOL_ZONE
from ..wire.answers import ACCEPT_JSON, Json, json_of, php_map, picked, shaped
from ..wire.link import Link
from .arguments import EventSearch, Span
from .call import Call, Found

EVENTS = "/iserv/calendar/feed/calendar-multi"
EVENT_FIELDS = (
    *("uid", "recurrenceId", "hash", "calendarId", "title", "start", "end", "allDay", "location", "description"),
    *("status", "recurring", "deletable", "organizer", "participantsWithStatus"),
)
DAY = timedelta(days=1)
LONGEST_SPAN = timedelta(days=731)
MOVABLE = re.compile("beweglich|unterrichtsfrei|schulfrei|ferien")
SEASONAL = re.compile("(sommer|herbst|weihnachts|winter|oster)ferien")


def events_between(link: Link, first: date, last: date) -> list[Json]:
    params = {"start": first.isoformat(), "end": (last + DAY).isoformat()}
    calendars = php_map(json_of(link.get(EVENTS, params=params, headers=ACCEPT_JSON), object))
    events = [{"calendarId": key} | each for key, listed in calendars.items() for each in shaped(listed, list[Json])]
    return sorted(events, key=lambda event: instant(event.get("start")))


def instant(written: Any) -> datetime:
    try:
        moment = datetime.fromisoformat(written)
    except (TypeError, ValueError):
        raise unrecognized() from None
    return moment.astimezone(SCHOOL_ZONE) if moment.tzinfo else moment.replace(tzinfo=SCHOOL_ZONE)


def read_events(call: Call[Span]) -> Found:
    first, last = _days(call.arguments)
    events = [picked(event, EVENT_FIELDS) for event in events_between(call.link, first, last)]
    return Found({"start": first.isoformat(), "end": last.isoformat()}, events)


def read_upcoming(call: Call[Any]) -> Found:
    answer = call.json(Json)
    return Found({"errors": answer.get("errors") or None}, shaped(answer.get("events"), list[Json]))


def read_matches(call: Call[EventSearch]) -> Found:
    first, last = _days(call.arguments)
    start, end = (datetime.combine(day, time(), SCHOOL_ZONE).astimezone(UTC) for day in (first, last + DAY))
    events = call.json(list[Json], start=f"{start:%Y-%m-%dT%H:%M:%S}.000Z", end=f"{end:%Y-%m-%dT%H:%M:%S}.000Z")
    return Found({"start": first.isoformat(), "end": last.isoformat()}, events)


def _days(span: Span) -> tuple[date, date]:
    first = read_day(span.start or "today", SCHOOL_ZONE, "start")
    last = read_day(span.end, SCHOOL_ZONE, "end") if span.end else first + 30 * DAY
    if not timedelta() <= last - first <= LONGEST_SPAN:
        raise Refusal("invalid_arguments", "end has to be on or after start, and at most two years later.")
    return first, last


def read_holidays(call: Call[Any]) -> Found:
    today = localdate(timezone=SCHOOL_ZONE)
    first, last = today - 183 * DAY, today + 548 * DAY
    span = {"start": first.isoformat(), "end": last.isoformat()}
    response = call.get("", ACCEPT_JSON, **span)
    if response.status_code == 404:
        response = call.get("/iserv/calendar/feed/plugin", ACCEPT_JSON, **span)
    official = [_holiday(event, _kind(event)) for event in json_of(response, list[Json])]
    movable = [] if call.withheld else _movable_days(call.link, first, last)
    coming = [holiday for holiday in official + movable if holiday["lastDay"] >= today.isoformat()]
    for holiday in coming:
        holiday["daysUntil"] = max((date.fromisoformat(holiday["firstDay"]) - today).days, 0)
    hint = "Movable days are missing: they stand in the school's calendars, and reading those is restricted."
    fields = {"today": today.isoformat(), "hint": hint if call.withheld else None}
    return Found(fields, sorted(coming, key=lambda holiday: holiday["firstDay"]))


def _movable_days(link: Link, first: date, last: date) -> list[Json]:
    # Only the school's calendars: an event of one's own with "Ferien" in its title frees no day.
    shared = [event for event in events_between(link, first, last) if not event["calendarId"].endswith("/home")]
    return [_holiday(event, "movable") for event in shared if _is_movable(str(event.get("title")).casefold())]


def _is_movable(title: str) -> bool:
    return bool(MOVABLE.search(title)) and not SEASONAL.search(title)


def _kind(event: Json) -> str:
    text = " ".join(str(each.get("text")) for each in shaped(event.get("displayFields") or [], list[Json])).casefold()
    is_break = "ferien" in text or str(event.get("title")).casefold().endswith("ferien")
    return "school-break" if is_break and "feiertag" not in text else "public-holiday"


def _holiday(event: Json, kind: str) -> Json:
    start, end = instant(event.get("start")), instant(event.get("end") or event.get("start"))
    last = max(end.date() - DAY if event.get("allDay") or end.time() == time() else end.date(), start.date())
    return {"title": event.get("title"), "kind": kind, "firstDay": f"{start:%F}", "lastDay": last.isoformat()}
