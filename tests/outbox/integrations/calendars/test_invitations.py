import json

import icalendar
import pytest

from outbox.models import Action
from tests.outbox.integrations.calendars.samples import ics, invitation, meeting, timed
from tests.outbox.integrations.mail.actions.desk import mail


def respond(desk, response="accepted", *lines, **options):
    [email_id] = desk.receive(invitation(desk.account.address, *lines, **options))
    return desk.agent.attempt("enqueue_respond_invitation", emailId=email_id, response=response)


def reply_in(delivery):
    [part] = [part for part in delivery.message.walk() if part.get_content_type() == "text/calendar"]
    calendar = icalendar.Calendar.from_ical(part.get_content())
    assert calendar["METHOD"] == part.get_param("method") == "REPLY"
    assert not calendar.get_missing_tzids()
    return calendar.events[0]


def march(desk):
    return desk.agent.call("get_agenda", date="2027-03-01", range="month")["items"]


@pytest.mark.promise(14)
def test_accepting_tells_the_organizer_and_enters_the_meeting_only_once_approved(desk, work):
    alarm = "BEGIN:VALARM", "ACTION:EMAIL", "TRIGGER:-PT5M", "ATTENDEE:mailto:eve@example.org", "END:VALARM"
    action = respond(desk, "Accept", "SEQUENCE:2", *alarm)
    assert "anna@example.org" in desk.preview(action).css_first("#told").text()
    assert (desk.smtp.deliveries, work.front.writes()) == ([], [])

    result = desk.approve(action)["result"]
    [delivery] = desk.smtp.deliveries
    assert (delivery.recipients, delivery.message["Subject"]) == (["anna@example.org"], "Accepted: Planning")
    reply = reply_in(delivery)
    assert (reply["UID"], reply["SEQUENCE"], reply["ATTENDEE"]) == ("Planning", 2, f"mailto:{desk.account.address}")
    assert reply["ATTENDEE"].params["PARTSTAT"] == "ACCEPTED"
    assert [item["id"] for item in march(desk)] == [result["appointmentId"]]
    [stored] = work.files()
    assert "SCHEDULE-AGENT=CLIENT" in stored
    assert "METHOD" not in stored
    assert "eve@" not in stored


def test_declining_frees_the_time_of_a_meeting_that_is_there(desk, work):
    work.put(meeting(desk.account.address, "X-OWN:kept"))
    desk.agent.call("list_calendars")
    desk.approve(respond(desk, "declined"))
    assert [(item["myResponse"], item["busy"]) for item in march(desk)] == [("declined", False)]
    assert "X-OWN:kept" in work.files()[0]


def test_a_person_can_turn_it_into_a_refusal_with_a_note(desk, work):
    action = respond(desk)
    desk.owner.edit(action, response="declined", note="Away that day.")
    assert desk.approve(action)["status"] == "succeeded"
    reply = reply_in(desk.smtp.deliveries[0])
    assert (reply["ATTENDEE"].params["PARTSTAT"], reply["COMMENT"]) == ("DECLINED", "Away that day.")
    assert work.files() == []


def test_a_request_for_one_occurrence_changes_only_that(desk, work):
    work.put(meeting(desk.account.address, "RRULE:FREQ=WEEKLY;COUNT=3"))
    moved = {"start": "20270310T1400", "end": "20270310T1500"}
    desk.approve(respond(desk, "tentative", "RECURRENCE-ID:20270309T090000Z", "SEQUENCE:1", **moved))
    assert [item["start"][8:13] for item in march(desk)] == ["02T10", "10T14", "16T10"]
    assert "RECURRENCE-ID" in reply_in(desk.smtp.deliveries[0])


def test_without_a_calendar_only_the_reply_goes_out(desk):
    action = respond(desk, sender="assistant@example.net")
    assert "assistant@example.net" in desk.preview(action).css_first("#told").text()
    assert desk.approve(action)["status"] == "succeeded"
    assert desk.smtp.deliveries[0].recipients == ["anna@example.org"]


@pytest.mark.promise(14)
def test_a_meeting_that_changed_meanwhile_is_neither_answered_nor_overwritten(desk, work):
    work.put(meeting(desk.account.address))
    action = respond(desk)
    work.put(meeting(desk.account.address, "SEQUENCE:1", start="20270302T0900"))
    assert desk.approve(action)["error"]["code"] == "conflict"
    assert (desk.smtp.deliveries, work.front.writes()) == ([], [])


def test_a_meeting_is_not_added_while_a_calendar_that_may_hold_it_cannot_be_read(desk, work):
    other, usual = work.caldav.add_calendar("Other"), work.front.answer
    work.caldav.put(other, ics(meeting(desk.account.address)))
    desk.agent.call("list_calendars")
    work.front.answer = lambda request: (503, {}, "") if other.endswith(request.url.path) else usual(request)
    assert respond(desk)["error"]["code"] == "connection_failed"


def test_a_calendar_that_refuses_it_causes_no_second_reply(desk, work):
    work.meddle("PUT", lambda *_: (403, {}, ""))
    report = desk.approve(respond(desk))
    assert (report["status"], len(desk.smtp.deliveries)) == ("succeeded", 1)
    assert "calendar could not be updated" in report["result"]["warnings"][0]


def test_what_is_no_current_invitation_is_refused(desk, work):
    [plain] = desk.receive(mail())
    assert "no invitation" in desk.refused("respond_invitation", emailId=plain, response="accepted")["message"]
    assert "CANCEL" in respond(desk, method="CANCEL")["error"]["message"]
    assert "ends before" in respond(desk, end="20270301T1000")["error"]["message"]
    work.put(meeting(desk.account.address, "SEQUENCE:3"))
    assert "newer version" in respond(desk)["error"]["message"]
    work.put(timed("Planning", "20270302T1000", "20270302T1100"))
    assert "someone else organizes" in respond(desk, "accepted", "SEQUENCE:9")["error"]["message"]
    assert not Action.objects.exists()


def test_it_is_no_side_door_to_mail(desk, work):
    [email_id] = desk.receive(invitation(desk.account.address, summary="Secret"))
    arguments = {"emailId": email_id, "response": "accepted"}
    assert desk.owner.agent("calendar:write").refused("enqueue_respond_invitation", **arguments)["code"] == "forbidden"
    desk.owner.set_mode("read_mail", "Deny")
    desk.owner.set_mode("respond_invitation", "AllowAlways")
    action = desk.propose("respond_invitation", **arguments)
    assert action["status"] == "pending_freigabe"
    answers = json.dumps([action, desk.approve(action), respond(desk, method="CANCEL")])
    assert not any(secret in answers for secret in ("Secret", "anna@", "CANCEL"))
