import json

import pytest
from django.utils.timezone import localdate

from outbox.integrations.iserv.models import SCHOOL_ZONE
from tests.outbox.integrations.iserv.examples import connect
from tests.outbox.integrations.iserv.samples import MONDAY, lesson, week
from tests.outbox.integrations.iserv.standin import Reply

APP = "/iserv/dieschulapp/api/1.0/current-timetable/"


def change(key, first, last, planned, actual, **more):
    values = {f"orig{name}": value for name, value in zip(("Subject", "Teacher", "Room"), planned, strict=True)}
    values |= {f"substitution{name}": value for name, value in zip(("Subject", "Teacher", "Room"), actual, strict=True)}
    return {"id": key, "date": "10.03.2031", "period": first, "periodStart": first, "periodEnd": last, **values, **more}


def entry(number, subject, room="N2", **more):
    course = {
        "subject": {"name": subject},
        "course": {"name": "8c"},
        "teachers": [{"forename": "Ida", "surname": "Funk"}],
    }
    slot = {"number": number, "startTime": "09:40", "endTime": "10:25"}
    return {"weekday": 0, "room": room and {"name": room}, "timeTableSlot": slot, "courseSubject": course, **more}


def lessons(agent, *names, **arguments):
    items = agent.call("iserv_timetable_week", date=MONDAY, **arguments)["items"]
    return [tuple(item.get(name) for name in names) for item in items]


@pytest.mark.parametrize("typed", ["2031-03-10", "12.3.2031", "16 March 2031"])
def test_any_day_asks_for_its_week_with_the_personal_filter(agent, school, typed):
    first = agent.call("iserv_timetable_week", date=typed)["items"][0]
    assert (first["date"], first["weekday"], first["status"]) == (MONDAY, "Monday", "regular")
    span = {"startDate": "10.03.2031", "endDate": "14.03.2031"}
    sent = json.loads(school.requests[-1].url.params["filter"])
    assert sent == span | {"classes": ["8c"], "teachers": ["%"], "rooms": ["%"]}


def test_today_has_only_todays_lessons(agent):
    days = {localdate(timezone=SCHOOL_ZONE).isoformat()}
    [only] = agent.call("iserv_timetable_today")["items"]
    assert only["date"] in days | {localdate(timezone=SCHOOL_ZONE).isoformat()}


def test_top_level_changes_find_their_lessons(agent, school):
    moved = change(9, 3, 4, ("PH", "FUN", "N2"), ("PH", None, "B14"), text="Raumtausch", origClass=["8c"])
    school.routes["/iserv/timetable/data"] = week(
        *(lesson(3, "PH"), lesson(3, "PH", "REH", "N3"), lesson(4, "PH", room="B14"), lesson(5, "MA", None, None)),
        changes=[moved, change(10, 5, 5, ("MA", "REH", "A1"), ("---", "", None))],
        orphans=[moved, change(11, 7, 7, ("", None, ""), ("AG", "FUN", "Aula"))],
    )
    assert lessons(agent, "period", "subject", "teacher", "room", "status", "original", "note") == [
        (3, "PH", "FUN", "B14", "changed", {"room": "N2"}, "Raumtausch"),
        (3, "PH", "REH", "N3", "regular", None, None),
        (4, "PH", "FUN", "B14", "changed", {"room": "N2"}, "Raumtausch"),
        (5, "MA", "REH", "A1", "cancelled", None, None),
        (7, "AG", "FUN", "Aula", "extra", None, None),
    ]


def test_nested_changes_are_read(agent, school):
    school.routes["/iserv/timetable/data"] = week(
        lesson(1, "DE", change={"change_types": ["0"], "substitutionSubject": ""}),
        lesson(2, "EN", change={"change_types": ["2"], "substitutionSubject": "", "substitutionRoom": "B14"}),
        lesson(3, "KU", change={"change_types": [1], "substitutionSubject": "MU"}),
        lesson(4, "SP", change=[]),
    )
    assert lessons(agent, "subject", "room", "status") == [
        ("DE", "N2", "cancelled"),
        ("EN", "B14", "changed"),
        ("MU", "N2", "changed"),
        ("SP", "N2", "regular"),
    ]


def test_regular_lessons_in_place_of_the_weeks_own_are_marked(agent, school):
    school.routes["/iserv/timetable/data"] = week() | {"plain-timetable": [lesson(1, "DE")]}
    answer = agent.call("iserv_timetable_week")
    assert (answer["items"][0]["subject"], "holiday" in answer["hint"]) == ("DE", True)


def test_a_week_outside_the_school_year_is_named(agent, school):
    school.routes["/iserv/timetable/data"] = Reply(400)
    assert "school year" in agent.refused("iserv_timetable_week")["message"]


def test_a_parent_gets_each_childs_time_table(owner, make_school):
    def of_child(request):
        child = json.loads(request.url.params["filter"])["child"]
        return week(lesson(child, "PH")) if request.url.params["childId"] == str(child) else Reply(403)

    school = make_school(["time-table"])
    options = '<option value="">Kind</option><option value="1">Ben</option><option value="2">Mia</option>'
    school.routes |= {
        "/iserv/time-table/": f'<select name="childId">{options}</select>',
        "/iserv/time-table/data": of_child,
    }
    connect(owner, school)
    assert lessons(owner.agent(), "child", "period") == [("Ben", 1), ("Mia", 2)]
    assert lessons(owner.agent(), "childId", childId=2) == [(2,)]


def test_the_school_app_has_times_and_substitutions_and_renews_after_401(owner, make_school):
    school = make_school(["dsa-timetable", "timetable"])
    swapped = entry(2, "Kunst", "B14", substitutionType="substituted", originalTimeTableEntry=entry(2, "Physik"))
    absent = entry(3, "Sport", None, substitutionType="class-absence", substitution={"id": 1})
    school.routes[APP] = {
        "entries": [swapped, entry(1, "Deutsch", substitutionType="canceled"), absent, entry(4, "Musik")]
    }
    connect(owner, school)
    school.expire(provider=True)
    assert lessons(owner.agent(), "date", "start", "subject", "status", "original") == [
        (MONDAY, "09:40", "Deutsch", "cancelled", None),
        (MONDAY, "09:40", "Kunst", "changed", {"subject": "Physik", "room": "N2"}),
        (MONDAY, "09:40", "Sport", "cancelled", None),
        (MONDAY, "09:40", "Musik", "regular", None),
    ]


def test_a_school_without_substitutions_in_the_app_says_so(owner, make_school):
    school = make_school(["dsa-timetable", "plan"])
    pupils = {"students": [{"student": {"id": 5, "forename": "Mia"}, "entries": [entry(1, "Deutsch")]}]}
    school.routes[APP] = lambda request: Reply(404) if "substitutions" in request.url.params else pupils
    connect(owner, school)
    answer = owner.agent().call("iserv_timetable_week")
    assert (answer["items"][0]["child"], answer["substitutionPlanUrl"]) == ("Mia", f"https://{school.host}/iserv/plan/")
    assert "no substitutions" in answer["hint"]
    assert "No child" in owner.agent().refused("iserv_timetable_week", childId=6)["message"]


def test_an_empty_variant_hides_neither_a_filled_nor_an_unreadable_one(owner, make_school):
    school = make_school(["dsa-timetable", "timetable"])
    school.routes[APP] = {"entries": []}
    connect(owner, school)
    assert owner.agent().call("iserv_timetable_week")["variant"] == "timetable"
    school.routes["/iserv/timetable/data"] = {"lessons": [1]}
    assert owner.agent().refused("iserv_timetable_week")["code"] == "unrecognized_answer"
