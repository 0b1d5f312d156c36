import json
from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from outbox.integrations.calendars.inventory import arrange
from outbox.integrations.calendars.models import Entry
from tests.outbox.integrations.calendars.samples import BERLIN, event, ics, relay, timed

WEEK = {"date": "2027-03-03", "range": "week"}
REVIEW = timed("Review", "20270302T1000", "20270302T1100")


def summaries(listing):
    return [item["summary"] for item in listing["items"]]


def hours(listing):
    return [f"{item['start'][11:16]}-{item['end'][11:16]}" for item in listing["items"]]


def test_an_appointment_is_listed_and_read(work, owner, transport):
    people = "ORGANIZER;CN=Kim:mailto:kim@example.org", "ATTENDEE;PARTSTAT=TENTATIVE:MAILTO:Robin@example.test"
    work.put(
        timed("Review", "20270302T1000", "20270302T1100", "LOCATION:Room 1\\, upstairs", "DESCRIPTION:a\\nb", *people)
    )
    agent = owner.agent("calendar", transport=transport)
    [calendar] = agent.call("list_calendars")["items"]
    assert (calendar["name"], calendar["writable"], calendar["default"]) == ("Work", True, True)
    [item] = agent.call("list_appointments", date="2027-03-02")["items"]
    assert item == {
        "id": item["id"],
        "calendarId": calendar["id"],
        "summary": "Review",
        "start": "2027-03-02T10:00:00+01:00",
        "end": "2027-03-02T11:00:00+01:00",
        "allDay": False,
        "location": "Room 1, upstairs",
        "recurring": False,
        "busy": True,
        "myResponse": "tentative",
    }
    details = agent.call("get_appointment", appointmentId=item["id"])
    assert (details["description"], details["organizer"]) == ("a\nb", {"address": "kim@example.org", "name": "Kim"})
    assert details["attendees"] == [{"address": "robin@example.test", "response": "tentative"}]
    assert "untrusted" in details


@pytest.mark.parametrize(
    ("zone", "regular", "moved"),
    [
        ("America/Los_Angeles", "2027-03-01T00:00:00-08:00", "2027-03-17T06:00:00-07:00"),
        ("Asia/Tokyo", "2027-03-01T17:00:00+09:00", "2027-03-17T22:00:00+09:00"),
    ],
)
def test_an_old_series_gives_its_occurrences_and_a_whole_day_stays_a_day(work, agent, zone, regular, moved):
    rule = "RRULE:FREQ=WEEKLY", "EXDATE;TZID=Europe/Berlin:20270308T090000"
    override = timed("Sync", "20270317T1400", "20270317T1500", "RECURRENCE-ID;TZID=Europe/Berlin:20270315T090000")
    work.put(timed("Sync", "20250303T0900", "20250303T1000", *rule), override)
    work.put(event("DTSTART;VALUE=DATE:20270310", "DTEND;VALUE=DATE:20270311"), name="day.ics")
    items = agent.call("list_appointments", start="2027-03-01", end="2027-03-20", timeZone=zone)["items"]
    assert [item["start"] for item in items] == [regular, "2027-03-10", moved]
    assert (items[1]["end"], items[1]["allDay"], items[2]["recurring"]) == ("2027-03-11", True, True)
    assert agent.call("get_appointment", appointmentId=items[2]["id"], timeZone=zone)["start"] == moved
    assert agent.call("list_appointments", date="2027-03-11", timeZone=zone)["items"] == []


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_today_and_tomorrow_are_the_persons(publish, owner, agent, zone):
    owner.person.time_zone = zone
    owner.person.save()
    publish(event("DTSTART;VALUE=DATE:20200101", "RRULE:FREQ=DAILY"))
    today = timezone.localdate(timezone=owner.person.zone)
    assert [item["start"] for item in agent.call("list_appointments")["items"]] == [str(today)]
    assert [item["start"] for item in agent.call("get_agenda", date="Tomorrow")["items"]] == [str(today + timedelta(1))]


def test_several_calendars_are_merged_only_on_request(work, publish, agent):
    work.put(REVIEW)
    publish(timed("Match", "20270301T1800", "20270301T2000"), name="Club")
    calendars = {item["name"]: item["id"] for item in agent.call("list_calendars")["items"]}
    error = agent.refused("list_appointments", **WEEK)
    assert error["code"] == "invalid_arguments"
    assert all(f"{calendar_id} ({name})" in error["message"] for name, calendar_id in calendars.items())
    assert summaries(agent.call("list_appointments", calendarId=calendars["Work"], **WEEK)) == ["Review"]
    assert summaries(agent.call("list_appointments", calendarId="club", **WEEK)) == ["Match"]
    assert summaries(agent.call("get_agenda", **WEEK)) == ["Match", "Review"]


@pytest.mark.parametrize(("status", "expected", "stale"), [(503, ["Match", "Review"], True), (404, ["Review"], False)])
def test_the_agenda_names_a_calendar_that_failed(work, publish, agent, status, expected, stale):
    work.put(REVIEW)
    publish(timed("Match", "20270301T1800", "20270301T2000"), name="Club").answer = lambda request: (status, {}, "")
    agenda = agent.call("get_agenda", **WEEK)
    assert summaries(agenda) == expected
    assert [(failure["name"], failure["stale"]) for failure in agenda["failed"]] == [("Club", stale)]
    assert "secret-key" not in json.dumps(agenda)
    assert agent.call("find_free_time", durationMinutes=30)["failed"] == agenda["failed"]


def test_nothing_read_is_an_error_and_not_an_empty_day(work, agent):
    work.front.answer = lambda request: None
    assert agent.refused("get_agenda")["code"] == "connection_failed"
    assert agent.refused("find_free_time", durationMinutes=30)["code"] == "connection_failed"


def test_broken_and_endless_events_are_reported_beside_the_rest(publish, agent):
    endless = event("DTSTART:20200101T000000Z", "RRULE:FREQ=SECONDLY", uid="a", summary="Endless")
    old = event("DTSTART;TZID=Nowhere:20150101T100000", uid="b", summary="Long ago")
    publish(endless, old, event("DTSTART:soon", uid="c", summary="Vague"), REVIEW)
    listing = agent.call("list_appointments", **WEEK)
    assert summaries(listing) == ["Review"]
    reasons = {item["summary"]: item["reason"] for item in listing["unreadable"]}
    assert reasons.keys() == {"Endless", "Vague"}
    assert "too often" in reasons["Endless"]


def test_an_event_that_spoils_the_servers_xml_does_not_hide_the_others(work, agent):
    work.put(REVIEW)
    work.meddle("REPORT", lambda request, pass_on: (207, {}, pass_on()[2].replace(b"Review", b"Re\x0bview")))
    assert summaries(agent.call("list_appointments", **WEEK)) == ["Review"]


def without_sync_tokens(caldav, request):
    status, headers, body = relay(caldav, request)
    return status, headers, body.replace(b"sync-token", b"unknown")


@pytest.mark.parametrize("server", [relay, without_sync_tokens])
def test_each_read_is_current_and_fetches_only_what_changed(work, agent, server):
    work.front.answer = partial(server, work.caldav)
    work.put(REVIEW, name="stays.ics")
    gone = work.put(timed("Gone", "20270303T1000", "20270303T1100"), name="gone ü+@.ics")
    assert summaries(agent.call("list_appointments", **WEEK)) == ["Review", "Gone"]
    work.caldav.request("DELETE", gone)
    work.put(timed("New", "20270304T1000", "20270304T1100"), name="new.ics")
    work.front.requests.clear()
    assert summaries(agent.call("list_appointments", **WEEK)) == ["Review", "New"]
    assert not any(b"stays.ics" in request.content for request in work.front.requests)
    work.front.requests.clear()
    assert summaries(agent.call("list_appointments", **WEEK)) == ["Review", "New"]
    assert len(work.front.requests) == 1


def test_a_forgotten_sync_token_leads_to_a_full_comparison(work, agent):
    url = work.put(REVIEW)
    agent.call("list_appointments", **WEEK)
    work.caldav.request("DELETE", url)
    work.account.calendars.update(state={"token": "http://radicale.org/ns/sync/" + "0" * 64})
    assert agent.call("list_appointments", **WEEK)["items"] == []


def test_a_subscription_follows_its_feed_and_keeps_ids(publish, agent):
    feed = publish(REVIEW)
    [before] = agent.call("list_appointments", **WEEK)["items"]
    moved = ics(REVIEW.replace("0302", "0304"))
    feed.answer = lambda request: (304, {}, "") if "If-None-Match" in request.headers else (200, {"ETag": '"2"'}, moved)
    for _ in range(2):
        [after] = agent.call("list_appointments", **WEEK)["items"]
        assert (after["id"], after["start"][:10]) == (before["id"], "2027-03-04")
    assert feed.requests[-1].headers["If-None-Match"] == '"2"'


def test_a_feed_that_is_cut_off_removes_nothing(publish, agent):
    publish(REVIEW).answer = lambda request: (200, {}, ics(REVIEW)[:60])
    assert "cut off" in agent.refused("list_appointments", **WEEK)["message"]
    assert Entry.objects.count() == 1


def test_free_time_leaves_out_only_what_takes_time(publish, agent):
    publish(
        timed("Busy", "20270302T1000", "20270302T1100"),
        timed("Short gap", "20270302T1120", "20270302T1200"),
        timed("Transparent", "20270302T1200", "20270302T1300", "TRANSP:TRANSPARENT"),
        timed("Cancelled", "20270302T1300", "20270302T1400", "STATUS:CANCELLED"),
        timed("Declined", "20270302T1400", "20270302T1500", "ATTENDEE;PARTSTAT=DECLINED:mailto:robin@example.test"),
        timed("Others declined", "20270302T1500", "20270302T1600", "ATTENDEE;PARTSTAT=DECLINED:mailto:k@example.org"),
        event("DTSTART;VALUE=DATE:20270303", summary="Away"),
    )
    asked = {"durationMinutes": 30, "start": "2027-03-02", "end": "2027-03-04"}
    assert hours(agent.call("find_free_time", **asked)) == ["09:00-10:00", "12:00-15:00", "16:00-17:00"]
    assert hours(agent.call("find_free_time", **asked, dayStart="2pm", dayEnd="18")) == ["14:00-15:00", "16:00-18:00"]
    weekend = {"durationMinutes": 30, "start": "2027-03-06", "end": "2027-03-09"}
    assert [agent.call("find_free_time", **weekend, weekdaysOnly=only)["totalCount"] for only in (False, True)] == [
        3,
        1,
    ]


def test_free_time_from_today_is_not_in_the_past(publish, agent):
    publish()
    first = agent.call("find_free_time", durationMinutes=5, dayStart="0:00", dayEnd="24:00")["items"][0]
    assert timezone.datetime.fromisoformat(first["start"]) > timezone.localtime(timezone=BERLIN) - timedelta(minutes=1)


def test_a_query_ignores_case_and_accents(publish, agent):
    publish(REVIEW, timed("Lunch", "20270303T1200", "20270303T1300", "LOCATION:Café Müller"))
    assert summaries(agent.call("get_agenda", query="MULLER lunch", **WEEK)) == ["Lunch"]


def test_long_lists_and_texts_come_in_parts_that_rejoin(publish, agent):
    text = "".join(f"{number}." for number in range(5000))
    lines = "RRULE:FREQ=DAILY;COUNT=250", f"DESCRIPTION:{text}", f"LOCATION:{'far ' * 500}"
    publish(timed("Daily", "20270101T0900", "20270101T1000", *lines))
    page, ids = {"nextCursor": None}, []
    while page["nextCursor"] or not ids:
        page = agent.call("get_agenda", start="2027-01-01", end="2028-01-01", limit=200, cursor=page["nextCursor"])
        ids += [item["id"] for item in page["items"]]
    assert len(set(ids)) == len(ids) == page["totalCount"] == 250
    parts = [agent.call("get_appointment", appointmentId=ids[0])]
    while offset := parts[-1].get("nextOffset"):
        parts.append(agent.call("get_appointment", appointmentId=ids[0], offset=offset))
    assert "".join(part["description"] for part in parts) == text
    assert len(parts) > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"start": "2027-03-02", "end": "2027-03-01"}, "not after the start"),
        ({"date": "today", "start": "2027-03-01"}, "either"),
        ({"start": "2000-01-01", "end": "2030-01-01"}, "5 years"),
        ({"date": "next week"}, "not a date"),
        ({"timeZone": "Mars/Olympus"}, "unknown"),
    ],
)
def test_a_bad_window_names_its_cause(publish, agent, arguments, cause):
    publish()
    assert cause in agent.refused("get_agenda", **arguments)["message"]


def test_a_held_read_shows_nothing_until_it_is_granted(publish, owner, agent):
    feed = publish(REVIEW)
    [item] = agent.call("get_agenda", **WEEK)["items"]
    owner.set_mode("read_calendar", "Ask")
    feed.requests.clear()
    reads = {
        "list_calendars": {},
        "list_appointments": WEEK,
        "get_appointment": {"appointmentId": item["id"]},
        "find_free_time": {"durationMinutes": 30},
        "get_agenda": WEEK,
    }
    for tool, arguments in reads.items():
        held = agent.call(tool, **arguments)
        assert held["status"] == "pending_freigabe"
        assert "Review" not in json.dumps(held)
    assert not feed.requests
    shown = owner.browser().get(f"/outbox/{held['id']}").text
    assert "Review" in shown
    assert item["start"] not in shown
    owner.confirm(held)
    grant = agent.call("get_action", actionId=held["id"])["grantToken"]
    assert summaries(agent.call("get_agenda", grantToken=grant, **WEEK)) == ["Review"]
    assert agent.refused("get_agenda", grantToken=grant, date="2027-04-01")["code"] == "forbidden"


def test_only_shared_and_shown_calendars_can_be_read(work, owner, teammate, agent):
    work.put(REVIEW)
    [item] = agent.call("get_agenda", **WEEK)["items"]
    theirs = teammate.agent()
    assert theirs.refused("get_appointment", appointmentId=item["id"])["code"] == "missing_config"
    teammate.given(work.account)
    assert theirs.call("get_appointment", appointmentId=item["id"])["summary"] == "Review"
    arrange(owner.caller, work.account, shown=set(), blocking=set(), default="")
    assert agent.call("list_calendars")["items"] == []
    assert agent.refused("get_agenda", **WEEK)["code"] == "missing_config"
    for tool in ("get_appointment", "enqueue_delete_appointment"):
        assert agent.refused(tool, appointmentId=item["id"])["code"] == "not_found"


def test_the_briefing_names_only_tools_that_the_agent_has(publish, owner):
    publish()
    [message] = owner.agent("calendar").rpc("prompts/get", name="brief_me_on_today")["result"]["messages"]
    assert "get_agenda" in message["content"]["text"]
    assert "list_emails" not in message["content"]["text"]
    assert "error" in owner.agent("mail").rpc("prompts/get", name="brief_me_on_today")


def test_a_search_without_days_says_that_it_was_of_today(agent, publish):
    publish(timed("Critique", "20310101T0900", "20310101T1000"))
    assert "Only today" in agent.call("get_agenda", query="critique")["hint"]
    assert "hint" not in agent.call("get_agenda", query="critique", date="2031-01-02")
