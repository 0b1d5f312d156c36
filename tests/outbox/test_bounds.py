from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from ironbrain.catalog.errors import Refusal
from outbox import times
from outbox.bounds import read_bound

BERLIN = ZoneInfo("Europe/Berlin")
WEDNESDAY = datetime(2027, 3, 16, 23, 30, tzinfo=UTC)  # in Berlin


@pytest.mark.parametrize(
    ("spellings", "meant"),
    [
        (["yesterday", " Yesterday ", "tuesday", "16.3.2027", "2027-03-16"], "2027-03-16 00:00"),
        (["today", "Wednesday"], "2027-03-17 00:00"),
        (["last wednesday"], "2027-03-10 00:00"),
        (["this week", "monday", "last Monday"], "2027-03-15 00:00"),
        (["last week"], "2027-03-08 00:00"),
        (["last month"], "2027-02-01 00:00"),
        (["7 days ago", "7d", "-7d", "last 7 days", "a week ago", "past week", "1w"], "2027-03-10 00:30"),
        (["24h", "24 hours ago", "1 day ago"], "2027-03-16 00:30"),
        (["yesterday 17:00", "yesterday at 5pm", "2027-03-16T16:00Z"], "2027-03-16 17:00"),
        (["now"], "2027-03-17 00:30"),
    ],
)
def test_a_bound_reads_the_same_however_it_is_typed(monkeypatch, spellings, meant):
    monkeypatch.setattr("django.utils.timezone.now", lambda: WEDNESDAY)
    monkeypatch.setattr(times, "now", lambda: WEDNESDAY)
    read = {f"{read_bound(each, BERLIN, 'since').astimezone(BERLIN):%Y-%m-%d %H:%M}" for each in spellings}
    assert read == {meant}


@pytest.mark.parametrize(
    ("typed", "cause"), [("3m", "3 days ago"), ("2026", "not a date"), ("03/04/2027", "2027-03-04 or 2027-04-03")]
)
def test_an_unclear_bound_is_refused_with_its_cause(typed, cause):
    with pytest.raises(Refusal, match=cause):
        read_bound(typed, BERLIN, "since")


@pytest.mark.parametrize("tool", ["list_actions", "events_list"])
def test_lists_take_a_day_in_words(owner, propose, tool):
    propose(agent := owner.agent("mail:write", "inbox/events"))
    assert [bool(agent.call(tool, since=day)["items"]) for day in ("yesterday", "tomorrow")] == [True, False]


def test_a_time_that_a_list_has_shown_divides_it_at_that_very_item(owner, propose):
    agent = owner.agent("mail:write", "inbox/events")
    for subject in "ABC":
        propose(agent, subject=subject)

    def listed(**bound):
        return agent.call("events_list", types="action.proposed", **bound)["items"]

    first, second, third = listed()
    assert (listed(before=second["timestamp"]), listed(since=second["timestamp"])) == ([first], [second, third])
