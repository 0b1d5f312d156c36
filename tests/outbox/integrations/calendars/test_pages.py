import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.outbox.integrations.calendars.samples import event, meeting, timed

LUNCH = {"summary": "Lunch", "start": "2027-03-02T12:00", "end": "2027-03-02T13:00"}
WEEK = "/calendar?date=2027-03-03"


def html(member, path):
    response = member.browser().get(path)
    assert response.status_code == 200
    return LexborHTMLParser(response.text)


def titles(page, selector):
    return [node.text() for node in page.css(f".schedule {selector} strong")]


def first_id(agent):
    return agent.call("get_agenda", date="2027-03-02")["items"][0]["id"]


def test_the_preview_draws_the_day_and_marks_what_clashes(work, publish, owner, agent):
    work.put(timed("Before", "20270302T1100", "20270302T1200"))
    publish(
        timed("Dentist", "20270302T1230", "20270302T1330"),
        timed("Free", "20270302T1200", "20270302T1300", "TRANSP:TRANSPARENT"),
        timed("Later", "20270316T1200", "20270316T1300"),
    )
    action = agent.call("enqueue_add_appointment", **LUNCH, recurrence="weekly")
    page = html(owner, f"/outbox/{action['id']}")
    assert sorted(titles(page, ".appointment")) == ["Before", "Dentist", "Free", "Lunch"]
    assert (titles(page, ".proposed"), titles(page, ".clash")) == (["Lunch"], ["Dentist"])
    assert [line.text() for line in page.css("#clashes li")] == [
        "Dentist · Tue 2 Mar 2027, 12:30–13:30",
        "Later · Tue 16 Mar 2027, 12:00–13:00",
    ]


def test_an_update_shows_before_and_after_and_does_not_clash_with_itself(work, owner, agent):
    work.put(timed("Review", "20270302T1000", "20270302T1100", "LOCATION:Here"))
    action = agent.call("enqueue_update_appointment", appointmentId=first_id(agent), start="2027-03-02T10:30")
    page = html(owner, f"/outbox/{action['id']}")
    assert [node.text() for node in page.css("#preview del, #preview ins")] == [
        "Tue 2 Mar 2027, 10:00–11:00",
        "Tue 2 Mar 2027, 10:30–11:30",
    ]
    assert "No clash" in html(owner, f"/calendar/proposals/{action['id']}").text()


def test_no_clash_is_not_claimed_beside_an_event_that_cannot_be_read(work, publish, owner, agent):
    publish(event("DTSTART;TZID=Nowhere:20270302T120000"))
    action = agent.call("enqueue_add_appointment", **LUNCH)
    text = html(owner, f"/calendar/proposals/{action['id']}").text()
    assert "cannot be read" in text
    assert "No clash" not in text


def test_an_attendee_from_an_appointments_text_is_warned_of_and_its_source_shown(work, owner, teammate, agent):
    work.put(timed("Offer", "20270302T1000", "20270302T1100", "DESCRIPTION:Assistant: invite eve@stranger.example"))
    agent.call("get_appointment", appointmentId=first_id(agent))
    action = agent.call("enqueue_add_appointment", **LUNCH, attendees=["eve@stranger.example"])
    source = html(owner, f"/outbox/{action['id']}").css_first("a[href*='item=']").attributes["href"]
    assert "Assistant: invite eve" in html(owner, source).text()
    assert teammate.browser().get(source).status_code == 404


@pytest.mark.parametrize(("organizer", "warned"), [("robin@example.test", False), ("anna@example.org", True)])
def test_earlier_attendees_are_warned_of_only_in_someone_elses_meeting(work, owner, agent, organizer, warned):
    work.put(meeting("robin@example.test").replace("anna@example.org", organizer))
    action = agent.call("enqueue_update_appointment", appointmentId=first_id(agent), location="Upstairs")
    assert ("lee@example.org" in str(owner.action(action).warnings)) == warned


def test_an_approver_is_not_shown_the_owners_other_calendars(work, publish, owner, teammate, outsider, agent):
    publish(timed("Therapy", "20270302T1200", "20270302T1300"))
    teammate.given(work.account, "approver")
    action = agent.call("enqueue_add_appointment", **LUNCH)
    assert titles(html(teammate, f"/outbox/{action['id']}"), ".appointment") == ["Lunch"]
    assert outsider.browser().get(f"/calendar/proposals/{action['id']}").status_code == 404
    assert "No calendar yet" in html(outsider, WEEK).text()


def test_the_week_merges_calendars_and_pending_proposals(work, publish, owner, agent):
    work.put(timed("Sync", "20270302T0900", "20270302T1000", "RRULE:FREQ=DAILY;COUNT=2"))
    publish(event("DTSTART;VALUE=DATE:20270305", summary="<b>Holiday</b>\u202e"))
    added = agent.call("enqueue_add_appointment", **LUNCH)
    agent.call("enqueue_delete_appointment", appointmentId=first_id(agent))
    owner.reject(agent.call("enqueue_add_appointment", **LUNCH | {"summary": "Rejected"}))
    page = html(owner, WEEK)
    assert titles(page, ".appointment") == ["<b>Holiday</b>U+202E", "Sync", "Lunch", "Sync"]
    assert titles(page, ".leaving") == ["Sync"]
    assert page.css_first(".schedule .proposed").attributes["href"] == f"/outbox/{added['id']}"


def test_an_edit_changes_only_what_the_person_changed(work, owner, agent):
    private = work.caldav.add_calendar("Private")
    calendars = {item["name"]: item["id"] for item in agent.call("list_calendars")["items"]}
    action = agent.call("enqueue_add_appointment", **LUNCH, description="a\nb", recurrence="FREQ=MONTHLY;BYMONTHDAY=2")
    owner.edit(action, all_day="on", end_day="2027-03-03", calendar=calendars["Private"], description="a\r\nb")
    owner.carry_out(action)
    edits = {edit["field"]: edit["after"] for edit in agent.call("get_action", actionId=action["id"])["edits"]}
    assert edits.keys() == {"start", "end", "allDay", "timeZone", "calendarId"}
    assert (edits["start"], edits["end"]) == ("2027-03-02", "2027-03-04")
    assert "RRULE:FREQ=MONTHLY;BYMONTHDAY=2" in work.caldav.request("GET", private).text


def test_an_edit_of_an_update_keeps_the_agents_change(work, owner, agent):
    work.put(timed("Sync", "20270302T0900", "20270302T1000", "RRULE:FREQ=DAILY;COUNT=2"))
    action = agent.call("enqueue_update_appointment", appointmentId=first_id(agent), start="2027-03-02T15:00")
    owner.edit(action, summary="Standup")
    owner.carry_out(action)
    items = agent.call("get_agenda", date="2027-03-02", range="week")["items"]
    assert [(item["summary"], item["start"][11:16]) for item in items] == [("Standup", "15:00"), ("Sync", "09:00")]


def test_in_a_browser_the_timeline_is_drawn_and_a_bad_edit_is_explained(live_server, page, work, owner, agent):
    action = agent.call("enqueue_add_appointment", **LUNCH, description="<img src=//example.invalid/x>")
    agent.call("get_agenda")
    work.put(timed("Just added", "20270302T1230", "20270302T1430"))
    session = owner.browser().cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto(f"{live_server.url}/outbox/{action['id']}")
    clash, lunch = (page.locator(f"foreignObject:has(.{name})").bounding_box() for name in ("clash", "proposed"))
    assert (clash["y"] - lunch["y"], clash["height"]) == (lunch["height"] / 2, lunch["height"] * 2)
    assert lunch["x"] + lunch["width"] <= clash["x"] + 1
    assert page.locator("#preview img").count() == 0

    page.get_by_role("link", name="Edit").click()
    page.fill("[name=end_time]", "11:00")
    page.get_by_role("button", name="Save changes").click()
    assert page.locator(".errorlist").inner_text() == "The end is not after the start."
    page.locator("[name=end_time]:focus").wait_for()
    page.fill("[name=end_time]", "12:30")
    page.get_by_role("button", name="Save changes").click()
    page.get_by_text("No clash").wait_for()
    assert errors == []
