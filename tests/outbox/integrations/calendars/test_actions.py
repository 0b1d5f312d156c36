import json
from datetime import date

import icalendar
import pytest

from outbox import decisions
from outbox.models import Action
from tests import cast
from tests.outbox.integrations.calendars.samples import event, timed

LUNCH = {"summary": "Lunch", "start": "2027-03-02T12:00", "end": "2027-03-02T13:00"}
GUESTS = "ORGANIZER:mailto:robin@example.test", "ATTENDEE;PARTSTAT=ACCEPTED;X-SEAT=4:mailto:kim@example.org"


def weekly(*lines, rule="FREQ=WEEKLY;BYDAY=MO;UNTIL=20270329T070000Z"):
    return timed("Sync", "20270301T0900", "20270301T1000", f"RRULE:{rule}", *lines)


def march(agent):
    return agent.call("list_appointments", date="2027-03-01", range="month")["items"]


def times(agent):
    return [item["start"][8:16] for item in march(agent)]


def done(owner, action):
    row = owner.carry_out(action)
    assert row.status == "succeeded", row.error
    return row


def undo(owner, action):
    undoing = decisions.undo(owner.caller, owner.action(action))
    cast.work()
    return owner.action(undoing)


def retry():
    cast.pass_time(minutes=5)
    cast.work()


def test_an_appointment_is_added_as_it_was_proposed(work, owner, transport):
    agent, text = owner.agent(transport=transport), "a, b; c\\n\nATTENDEE:mailto:eve@example.org " + "ü" * 80
    action = agent.call("enqueue_add_appointment", **LUNCH, description=text, location="Café", reminders=[15, "1 day"])
    result = done(owner, action).result
    details = agent.call("get_appointment", appointmentId=result["appointmentId"])
    assert (details["start"], details["end"]) == ("2027-03-02T12:00:00+01:00", "2027-03-02T13:00:00+01:00")
    assert (details["description"], details["location"], details["attendees"]) == (text, "Café", [])
    [stored] = icalendar.Calendar.from_ical(work.files()[0]).events
    assert sorted(alarm["TRIGGER"].to_ical() for alarm in stored.subcomponents) == [b"-P1D", b"-PT15M"]


def test_a_weekly_series_keeps_its_hour_when_the_clocks_change(work, owner, agent):
    series = {"start": "2027-10-18T09:00:00+02:00", "timeZone": "Europe/Berlin", "recurrence": "FREQ=WEEKLY;COUNT=3"}
    done(owner, agent.call("enqueue_add_appointment", summary="Sync", **series))
    sent = work.front.writes()[0].content.decode()
    assert "BEGIN:VTIMEZONE\r\nTZID:Europe/Berlin" in sent
    assert "DTSTART;TZID=Europe/Berlin:20271018T090000" in work.files()[0]
    items = agent.call("list_appointments", start="2027-10-01", end="2027-12-01")["items"]
    assert [item["start"][5:] for item in items] == [
        "10-18T09:00:00+02:00",
        "10-25T09:00:00+02:00",
        "11-01T09:00:00+01:00",
    ]


def test_whole_days_are_dates_with_an_exclusive_end(work, owner, agent):
    done(
        owner,
        agent.call("enqueue_add_appointment", summary="Away", start="2027-03-02", recurrence="yearly until 2029-03-02"),
    )
    [stored] = icalendar.Calendar.from_ical(work.files()[0]).events
    assert (stored.start, stored.end, stored["RRULE"]["UNTIL"]) == (
        date(2027, 3, 2),
        date(2027, 3, 3),
        [date(2029, 3, 2)],
    )


def test_the_second_of_two_equal_hours_is_kept_apart(work, owner, agent):
    done(owner, agent.call("enqueue_add_appointment", summary="Night", start="2027-10-31T02:30+01:00"))
    [item] = agent.call("list_appointments", date="2027-10-31")["items"]
    assert (item["start"], item["end"]) == ("2027-10-31T02:30:00+01:00", "2027-10-31T03:30:00+01:00")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"end": "2027-03-02T11:00"}, "is not after the start"),
        ({"start": "2027-03-05", "end": "2027-03-02"}, "is not after the start"),
        ({"timeZone": "Europe/Atlantis"}, "“Europe/Atlantis” is unknown"),
        (
            {"start": "2027-03-28T02:30", "end": "2027-03-28T04:00"},
            "02:30 on 2027-03-28 does not exist in Europe/Berlin",
        ),
        ({"start": "2027-03-14T01:00", "end": "2027-03-14T02:15", "timeZone": "America/New_York"}, "end: 02:15"),
        ({"end": "2027-03-03"}, "no time of day"),
        ({"summary": " "}, "empty"),
        ({"location": "a\x00b"}, "U+0000"),
        ({"attendees": ["kim"]}, "not an email address"),
        ({"recurrence": "now and then"}, "not understood"),
    ],
)
def test_bad_input_gets_a_clear_error_and_no_row(work, agent, change, cause):
    work.put(timed("Review", "20270302T1000", "20270302T1100"))
    for tool, target in (("add", {}), ("update", {"appointmentId": march(agent)[0]["id"]})):
        error = agent.refused(f"enqueue_{tool}_appointment", **LUNCH | change, **target)
        assert error["code"] == "invalid_arguments"
        assert cause in error["message"]
    assert not Action.objects.exists()


def test_a_subscription_cannot_be_changed(work, publish, agent):
    publish(weekly(), name="Club")
    item = agent.call("get_agenda", date="2027-03-01")["items"][0]
    assert "read-only" in agent.refused("enqueue_add_appointment", **LUNCH, calendarId=item["calendarId"])["message"]
    assert "read-only" in agent.refused("enqueue_delete_appointment", appointmentId=item["id"])["message"]


def test_an_update_changes_every_field_it_is_given_and_keeps_the_rest(work, owner, agent):
    kept = "X-CUSTOM;X-FLAG=yes:kept", "CATEGORIES:one,two", "CLASS:PRIVATE", "URL:https://example.org/a?b=c"
    alarm = "BEGIN:VALARM", "ACTION:AUDIO", "TRIGGER:-PT5M", "X-SOUND:bell", "END:VALARM"
    work.put(event("DTSTART;TZID=Asia/Tokyo:20270302T180000", "DURATION:PT45M", "LOCATION:Old", *kept, *alarm))
    target = {"appointmentId": march(agent)[0]["id"]}
    done(
        owner, agent.call("enqueue_update_appointment", **target, summary="New", start="2027-03-03T11:00", location="")
    )
    lines = set(work.files()[0].splitlines())
    assert {*kept, *alarm, "SUMMARY:New", "SEQUENCE:1", "DTEND;TZID=Asia/Tokyo:20270303T194500"} <= lines
    assert "LOCATION:Old" not in lines
    done(
        owner,
        agent.call("enqueue_update_appointment", **target, allDay=True, reminders=[], recurrence="daily, 2 times"),
    )
    assert [(item["start"], item["end"]) for item in march(agent)] == [
        ("2027-03-03", "2027-03-04"),
        ("2027-03-04", "2027-03-05"),
    ]
    assert "VALARM" not in work.files()[0]


def test_one_occurrence_moves_and_keeps_its_id(work, owner, agent):
    work.put(weekly("X-CUSTOM:kept"))
    second = march(agent)[1]["id"]
    for start in ("2027-03-09T14:00", "2027-03-10T15:00"):
        action = agent.call("enqueue_update_appointment", appointmentId=second, start=start)
        assert march(agent)[1]["pendingActionIds"] == [action["id"]]
        assert done(owner, action).result["appointmentId"] == second
    assert times(agent) == ["01T09:00", "10T15:00", "15T09:00", "22T09:00", "29T09:00"]
    assert work.files()[0].count("X-CUSTOM:kept") == 2


def test_a_series_moves_with_its_exclusions_its_changed_occurrences_and_its_end(work, owner, agent):
    renamed = timed("Sync", "20270315T0900", "20270315T1000", "RECURRENCE-ID:20270315T080000Z").replace(
        "RY:Sync", "RY:Own"
    )
    moved = timed("Sync", "20270324T1600", "20270324T1700", "RECURRENCE-ID:20270322T080000Z")
    work.put(weekly("EXDATE:20270308T080000Z"), renamed, moved)
    change = {"applyTo": "series", "start": "2027-03-30T11:00", "summary": "Standup"}
    done(owner, agent.call("enqueue_update_appointment", appointmentId=march(agent)[-1]["id"], **change))
    assert times(agent) == ["02T11:00", "16T11:00", "24T16:00", "30T11:00"]
    assert [item["summary"] for item in march(agent)] == ["Standup", "Own", "Standup", "Standup"]


def test_a_new_recurrence_says_which_changed_occurrences_it_drops(work, owner, agent):
    work.put(weekly(), timed("Sync", "20270324T1600", "20270324T1700", "RECURRENCE-ID:20270322T080000Z"))
    target = {"appointmentId": march(agent)[1]["id"], "applyTo": "series"}
    action = agent.call("enqueue_update_appointment", **target, recurrence="weekly until 2027-03-15")
    assert "does not fit the new recurrence" in owner.browser().get(f"/outbox/{action['id']}").text
    done(owner, action)
    assert times(agent) == ["01T09:00", "08T09:00", "15T09:00"]
    done(owner, agent.call("enqueue_update_appointment", **target, recurrence="none"))
    assert times(agent) == ["08T09:00"]


def test_what_does_not_fit_a_series_is_refused(work, agent):
    work.put(weekly(rule="FREQ=WEEKLY;BYDAY=MO,WE"))
    occurrence = march(agent)[0]["id"]
    refusals = {
        "new recurrence": {"appointmentId": occurrence, "applyTo": "series", "start": "2027-03-02T09:00"},
        "applyTo: series": {"appointmentId": occurrence, "recurrence": "daily"},
        "whole series": {"appointmentId": occurrence.partition("_")[0], "summary": "New"},
        "no such appointment": {"appointmentId": occurrence.replace("0301T", "0302T"), "summary": "New"},
        "Nothing to change": {"appointmentId": occurrence},
    }
    for cause, arguments in refusals.items():
        assert cause in str(agent.refused("enqueue_update_appointment", **arguments))


def test_an_occurrence_or_the_series_is_deleted(work, owner, agent):
    work.put(weekly(), timed("Sync", "20270309T1600", "20270309T1700", "RECURRENCE-ID:20270308T080000Z"))
    done(owner, agent.call("enqueue_delete_appointment", appointmentId=march(agent)[1]["id"]))
    assert times(agent) == ["01T09:00", "15T09:00", "22T09:00", "29T09:00"]
    done(owner, agent.call("enqueue_delete_appointment", appointmentId=march(agent)[1]["id"], applyTo="series"))
    assert work.files() == []


def test_proposals_for_different_occurrences_all_succeed_and_are_undone_singly(work, owner, agent):
    work.put(weekly())
    first, second, third = (item["id"] for item in march(agent)[:3])
    actions = [
        agent.call("enqueue_delete_appointment", appointmentId=first),
        agent.call("enqueue_update_appointment", appointmentId=second, start="2027-03-08T14:00"),
        agent.call("enqueue_delete_appointment", appointmentId=third),
    ]
    rival = agent.call("enqueue_update_appointment", appointmentId=second, start="2027-03-08T16:00")
    for action in actions:
        done(owner, action)
    assert owner.carry_out(rival).error["code"] == "conflict"
    assert times(agent) == ["08T14:00", "22T09:00", "29T09:00"]
    assert [undo(owner, action).status for action in actions[:2]] == ["succeeded"] * 2
    assert times(agent) == ["01T09:00", "08T09:00", "22T09:00", "29T09:00"]


@pytest.mark.promise(14)
def test_nothing_is_written_before_approval_and_the_preview_says_who_is_told(work, owner, agent):
    work.put(timed("Review", "20270302T1000", "20270302T1100", *GUESTS))
    target = {"appointmentId": march(agent)[0]["id"], "confidence": 1}
    proposals = [
        (agent.call("enqueue_add_appointment", **LUNCH, attendees="Eve <eve@example.org>", confidence=1), ["eve"]),
        (agent.call("enqueue_update_appointment", **target, attendees=["lee@example.org"]), ["kim", "lee"]),
        (agent.call("enqueue_delete_appointment", **target), ["kim"]),
    ]
    cast.work()
    for action, names in proposals:
        told = owner.browser().get(f"/outbox/{action['id']}").text.partition('id="told"')[2].partition("</div>")[0]
        assert [name for name in ("eve", "kim", "lee", "robin") if f"{name}@" in told] == names
        assert owner.action(action).status == "pending_freigabe"
    assert work.front.writes() == []
    assert not decisions.can_undo(done(owner, proposals[0][0]))
    [sent] = icalendar.Calendar.from_ical(work.front.writes()[0].content).events
    assert (sent["ORGANIZER"], sent["ATTENDEE"]) == (f"mailto:{work.caldav.user}", "mailto:eve@example.org")


@pytest.mark.promise(14)
def test_a_write_with_attendees_also_obeys_the_rule_for_sending(work, owner, agent):
    owner.set_mode("add_appointment", "AllowAlways")
    invitation = LUNCH | {"attendees": ["eve@example.org"]}
    assert agent.call("enqueue_add_appointment", **LUNCH)["status"] == "approved"
    assert agent.call("enqueue_add_appointment", **invitation)["status"] == "pending_freigabe"
    owner.set_mode("send_email", "Deny")
    assert agent.refused("enqueue_add_appointment", **invitation)["code"] == "denied_by_policy"


def test_attendees_who_stay_keep_their_answer(work, owner, agent):
    work.put(timed("Review", "20270302T1000", "20270302T1100", *GUESTS))
    guests = ["KIM@example.org", "Lee <lee@example.org>"]
    row = done(owner, agent.call("enqueue_update_appointment", appointmentId=march(agent)[0]["id"], attendees=guests))
    assert GUESTS[1] in work.files()[0]
    assert "CN=Lee;PARTSTAT=NEEDS-ACTION;RSVP=TRUE:mailto:lee@example.org" in work.files()[0]
    assert "does not say that it tells attendees" in row.result["warnings"][0]


@pytest.mark.promise(14)
@pytest.mark.parametrize("at_the_last_moment", [False, True])
@pytest.mark.parametrize(
    ("kind", "method", "change"), [("update", "PUT", {"summary": "Ours"}), ("delete", "DELETE", {})]
)
def test_an_event_that_was_changed_meanwhile_is_not_overwritten(
    work, owner, agent, kind, method, change, at_the_last_moment
):
    work.put(timed("Review", "20270302T1000", "20270302T1100"))
    action = agent.call(f"enqueue_{kind}_appointment", appointmentId=march(agent)[0]["id"], **change)

    def edit():
        work.put(timed("Review", "20270302T1000", "20270302T1100", "LOCATION:Theirs"))

    if at_the_last_moment:
        work.meddle(method, lambda request, pass_on: edit() or pass_on())
    else:
        edit()
    row = owner.carry_out(action)
    assert (row.status, row.error["code"]) == ("failed", "conflict")
    assert [(item["summary"], item["location"]) for item in march(agent)] == [("Review", "Theirs")]


@pytest.mark.parametrize("kind", ["add", "update", "delete"])
@pytest.mark.parametrize("fault", ["request lost", "reply lost", "reply lost, then down"])
def test_a_retry_never_does_it_twice(work, owner, agent, kind, fault):
    work.put(timed("Review", "20270302T1000", "20270302T1100"))
    target = {"appointmentId": march(agent)[0]["id"]}
    action = agent.call(
        f"enqueue_{kind}_appointment", **{"add": LUNCH, "update": LUNCH | target, "delete": target}[kind]
    )

    def break_off(request, pass_on):
        if fault != "request lost":
            pass_on()
        if fault.endswith("down"):
            work.meddle("GET", lambda *_: None)

    work.meddle("DELETE" if kind == "delete" else "PUT", break_off)
    owner.carry_out(action)
    retry()
    assert owner.action(action).status == "succeeded"
    assert len(work.front.writes()) == (2 if fault == "request lost" else 1)
    assert [item["summary"] for item in march(agent)] == {
        "add": ["Review", "Lunch"],
        "update": ["Lunch"],
        "delete": [],
    }[kind]


def test_invitations_that_may_have_gone_out_wait_for_a_person(work, owner, agent):
    action = agent.call("enqueue_add_appointment", **LUNCH, attendees=["kim@example.org"])
    work.meddle("PUT", lambda request, pass_on: pass_on() and work.meddle("GET", lambda *_: None))
    row = owner.carry_out(action)
    retry()
    assert owner.action(action).status == "unknown"
    decisions.run_again(owner.caller, owner.action(action), row.attempts)
    cast.work()
    assert (owner.action(action).status, len(work.front.writes())) == ("succeeded", 1)


def test_a_refused_write_fails_with_the_servers_answer(work, owner, agent):
    work.meddle("PUT", lambda *_: (403, {}, ""))
    row = owner.carry_out(agent.call("enqueue_add_appointment", **LUNCH, attendees=["kim@example.org"]))
    assert (row.status, row.error["code"]) == ("failed", "server_refused")


@pytest.mark.parametrize(
    ("kind", "change"),
    [("add", LUNCH), ("update", {"start": "2027-03-02T11:00", "applyTo": "series"}), ("delete", {"applyTo": "series"})],
)
def test_each_change_can_be_undone(work, owner, agent, kind, change):
    work.put(weekly("X-CUSTOM:kept"))
    before = march(agent)
    action = agent.call(
        f"enqueue_{kind}_appointment", **change, **{} if kind == "add" else {"appointmentId": before[0]["id"]}
    )
    done(owner, action)
    assert march(agent) != before
    undoing = undo(owner, action)
    assert undoing.status == "succeeded"
    assert march(agent) == before
    assert "X-CUSTOM:kept" in work.files()[0]
    assert owner.browser().get(f"/outbox/{undoing.id}").status_code == 200


def test_an_undo_does_not_overwrite_a_later_change(work, owner, agent):
    work.put(timed("Review", "20270302T1000", "20270302T1100"))
    action = agent.call("enqueue_update_appointment", appointmentId=march(agent)[0]["id"], summary="Ours")
    done(owner, action)
    work.put(timed("Review", "20270305T1000", "20270305T1100"))
    assert undo(owner, action).error["code"] == "conflict"
    assert times(agent) == ["05T10:00"]


def test_proposals_are_no_side_door_while_reads_are_denied(work, owner, agent):
    work.put(timed("Secret", "20270302T1017", "20270302T1100"))
    target = {"appointmentId": march(agent)[0]["id"]}
    owner.set_mode("read_calendar", "Deny")
    action = agent.call("enqueue_update_appointment", **target, location="Here")
    done(owner, action)
    answers = [
        action,
        agent.call("get_action", actionId=action["id"]),
        agent.call("enqueue_delete_appointment", **target),
        agent.refused("enqueue_update_appointment", **target, end="2027-03-01T09:00"),
        agent.refused("enqueue_add_appointment", **LUNCH, calendarId="nothing"),
    ]
    assert not any(secret in json.dumps(answers) for secret in ("Secret", "2027-03-02T10:17", "Work"))
