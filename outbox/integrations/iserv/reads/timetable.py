"""The timetable, from whichever of IServ's three a school has."""

import json
from collections.abc import Callable
from datetime import date, timedelta

from django.utils.timezone import localdate
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from outbox.times import read_day

from ..markup import attribute, line, unrecognized
from ..models import SCHOOL_ZONE
from ..wire.answers import ACCEPT_JSON, Json, json_of, shaped
from .arguments import Today, Week
from .call import Call, Found
from .lessons import AppEntry, ClassicWeek

MOST_CHILDREN = 10
ANY = ["%"]


def read_week(call: Call[Week]) -> Found:
    return _week(call, read_day(call.arguments.date or "today", SCHOOL_ZONE, "date"))


def read_today(call: Call[Today]) -> Found:
    today = localdate(timezone=SCHOOL_ZONE)
    week = _week(call, today)
    lessons = [lesson for lesson in week.items or () if lesson["date"] == today.isoformat()]
    return Found({"date": today.isoformat(), "lessonsThisWeek": len(week.items or ()), **week.fields}, lessons)


def _week(call: Call[Today], day: date) -> Found:
    """A school that has changed over may still have the old module, with nothing in it."""
    monday, segments = day - timedelta(days=day.weekday()), call.account.segments
    refusals, empty = [], None
    for read in dict.fromkeys(read for name, read in VARIANTS.items() if name in segments or not segments):
        try:
            found = read(call, monday)
        except Refusal as refusal:
            if refusal.code not in ("not_found", "unrecognized_answer", "invalid_arguments"):
                raise
            refusals.append(refusal)
            continue
        found.fields |= {"weekOf": monday.isoformat(), "substitutionPlanUrl": call.account.plan_url or None}
        if found.items:
            found.items.sort(key=lambda each: (each.get("child") or "", each["date"], each["period"] or 0))
            return found
        empty = empty or found
    failures = [refusal for refusal in refusals if refusal.code != "not_found"]
    if empty and not failures:
        return empty
    raise (failures or refusals or [unrecognized()])[0]


def _classic(call: Call[Today], monday: date) -> Found:
    response = call.get("/iserv/timetable/jsonttdata", ACCEPT_JSON)
    defaults = {} if response.status_code == 404 else json_of(response, Json)
    own, meta = (shaped(defaults.get(name) or {}, Json) for name in ("personal-filter", "meta"))
    wanted = {name: own.get(name) or ANY for name in ("classes", "teachers", "rooms")}
    days = min(max(shaped(meta.get("maxdow") or 5, int), 5), 7)
    week = _data(call, "/iserv/timetable/data", monday, days, wanted)
    return Found({"variant": "timetable", **week.facts}, week.lessons(monday))


def _time_table(call: Call[Today], monday: date) -> Found:
    options = call.page("/iserv/time-table/").tree.css('select:is([name*="child" i], [id*="child" i]) option')
    children = {int(key): line(each) for each in options if (key := attribute(each, "value")[:15]).isdecimal()}
    asked: list[int | None] = [*children][:MOST_CHILDREN] or [None]  # type: ignore[assignment]
    lessons: list[Json] = []
    for child in asked if call.arguments.child_id is None else [call.arguments.child_id]:
        wanted: Json = {"classes": [], "teachers": [], "rooms": []} | ({} if child is None else {"child": child})
        week = _data(call, "/iserv/time-table/data", monday, 5, wanted, childId=child)
        lessons += [each | {"childId": child, "child": children.get(child or 0)} for each in week.lessons(monday)]
    return Found({"variant": "time-table", **week.facts}, lessons)


def _data(call: Call[Today], path: str, monday: date, days: int, wanted: Json, **more: int | None) -> ClassicWeek:
    span = {"startDate": f"{monday:%d.%m.%Y}", "endDate": f"{monday + timedelta(days=days - 1):%d.%m.%Y}"}
    response = call.get(path, ACCEPT_JSON, filter=json.dumps(span | wanted), **more)
    if response.status_code == 400:
        raise Refusal("invalid_arguments", _("IServ has no timetable for that week: it is outside the school year."))
    return json_of(response, ClassicWeek)


def _school_app(call: Call[Today], monday: date) -> Found:
    path, params = "/iserv/dieschulapp/api/1.0/current-timetable/", {"date": monday.isoformat(), "week": "true"}
    fields: Json = {"variant": "dieschulapp"}
    response = call.get(path, ACCEPT_JSON, substitutions="true", **params)
    if response.status_code == 404:
        response = call.get(path, ACCEPT_JSON, **params)
        fields["hint"] = "This school publishes no substitutions here, so a regular lesson may yet be changed."
    answer, lessons = json_of(response, Json), []
    for pupil in shaped(answer.get("students") or [answer], list[Json]):
        child = shaped(pupil.get("student") or {}, Json)
        if not child or call.arguments.child_id in (None, child.get("id")):
            name = child.get("displayname") or f"{child.get('forename', '')} {child.get('surname', '')}".strip()
            whose = {"childId": child.get("id"), "child": name or None}
            lessons += [entry.lesson(monday) | whose for entry in shaped(pupil.get("entries"), list[AppEntry])]
            fields["vacations"] = answer.get("vacations") or None
    if "vacations" not in fields:
        raise Refusal("invalid_arguments", _("No child of this account has that childId."))
    return Found(fields, lessons)


VARIANTS: dict[str, Callable[[Call[Today], date], Found]] = {
    "dsa-timetable": _school_app,
    "time-table": _time_table,
    "timetable": _classic,
    "dieschulapp": _school_app,
}
