import pytest

from outbox.integrations.calendars import tasks
from outbox.integrations.calendars.models import Entry
from tests.outbox.examples import sending_account
from tests.outbox.integrations.calendars.samples import ics, meeting, timed

REVIEW = timed("Review", "20270302T1000", "20270302T1100")
LUNCH = timed("Lunch", "20270302T1200", "20270302T1300")


def day(agent):
    return agent.call("get_agenda", date="2027-03-02")


def summaries(agent):
    return [item["summary"] for item in day(agent)["items"]]


def test_an_event_that_changes_or_gets_another_name_is_there_once(work, agent):
    url = work.put(REVIEW)
    day(agent)
    work.put(timed("Review", "20270302T1500", "20270302T1600"))
    assert [item["start"][11:16] for item in day(agent)["items"]] == ["15:00"]
    work.caldav.request("DELETE", url)
    work.put(REVIEW, name="other.ics")
    assert [item["start"][11:16] for item in day(agent)["items"]] == ["10:00"]


def test_a_first_copy_that_is_cut_short_is_not_shown_and_goes_on_where_it_stopped(work, agent, monkeypatch):
    monkeypatch.setattr("outbox.integrations.calendars.dav.collection.BATCH", 1)
    work.put(REVIEW, name="a.ics")
    work.put(LUNCH, name="b.ics")

    def cut_the_next(request, pass_on):
        work.meddle("REPORT", lambda request, pass_on: None)
        return pass_on()

    work.meddle("REPORT", cut_the_next)
    assert agent.refused("get_agenda", date="2027-03-02")["code"] == "connection_failed"
    work.front.requests.clear()
    assert summaries(agent) == ["Review", "Lunch"]
    assert sum(b"multiget" in request.content for request in work.front.requests) == 1


def test_a_change_during_the_download_shows_in_the_next_read(work, agent):
    work.put(REVIEW)
    work.meddle("REPORT", lambda request, pass_on: (pass_on(), work.put(LUNCH, name="late.ics"))[0])
    assert summaries(agent) == ["Review"]
    assert summaries(agent) == ["Review", "Lunch"]


def test_tasks_in_a_calendar_are_neither_listed_nor_reported(work, agent):
    work.put("BEGIN:VTODO\r\nUID:t\r\nDTSTAMP:20270101T000000Z\r\nDTSTART:20270302T100000Z\r\nEND:VTODO\r\n")
    answer = day(agent)
    assert (answer["items"], answer.get("unreadable")) == ([], None)


def test_the_periodic_task_follows_the_server_and_its_copy_answers_during_an_outage(work, agent):
    work.caldav.put(work.caldav.add_calendar("Private"), ics(LUNCH))
    work.put(REVIEW)
    tasks.refresh_calendar_account(work.account.id)
    work.caldav.request("DELETE", work.url)
    tasks.refresh_calendar_account(work.account.id)
    assert Entry.objects.count() == 1
    work.front.answer = lambda request: (503, {}, "")
    tasks.refresh_calendar_account(work.account.id)
    assert (summaries(agent), day(agent)["stale"]) == (["Lunch"], True)


@pytest.mark.parametrize(("header", "condition"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")])
def test_an_unchanged_feed_is_not_downloaded_again(publish, agent, header, condition):
    feed = publish()
    feed.answer = lambda request: (304, {}, "") if condition in request.headers else (200, {header: "1"}, ics(REVIEW))
    assert summaries(agent) == summaries(agent) == ["Review"]
    assert feed.requests[-1].headers[condition] == "1"


def test_a_large_feed_that_cannot_say_unchanged_rests(publish, agent):
    feed = publish(REVIEW, f"X-PADDING:{'x' * 200_000}\r\n")
    assert (summaries(agent), len(feed.requests)) == (["Review"], 1)


def test_a_feed_learns_of_a_mailbox_that_is_connected_later(publish, owner, agent, smtp):
    feed = publish()
    address = sending_account(owner, smtp, "robin@work.example").address
    text = ics(meeting(address)).replace("NEEDS-ACTION", "DECLINED")
    feed.answer = lambda request: (200, {}, text)
    agent.call("list_calendars")
    assert [item["busy"] for item in day(agent)["items"]] == [False]


def test_an_event_that_would_end_after_the_year_9999_does_not_stop_the_copy(publish, agent):
    publish(REVIEW, timed("Endless", "20270302T1200", "20270302T1300", "RDATE;VALUE=PERIOD:20270303T100000Z/P9999999D"))
    assert summaries(agent) == ["Review"]
    assert [event["summary"] for event in day(agent)["unreadable"]] == ["Endless"]
