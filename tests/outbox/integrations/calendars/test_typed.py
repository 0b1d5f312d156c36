from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ironbrain.catalog.errors import Refusal
from outbox.integrations.calendars.freetime import WorkingHours, free_spans
from outbox.integrations.calendars.ical.series import Window
from outbox.integrations.calendars.typed import recurrence, recurrence_words, reminders
from outbox.integrations.calendars.typed.spans import TypedSpan
from outbox.integrations.calendars.typed.zones import read_zone
from outbox.times import read_time
from tests.outbox.integrations.calendars.samples import BERLIN

MONDAY = datetime(2027, 3, 15, 14, 30, tzinfo=BERLIN)


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-15T14:30",
        " 2027-03-15t14:30:00.000 ",
        "2027-3-15 14:30",
        "2027-03-15T13:30Z",
        "2027-03-15T09:30:00-04:00",
        "2027-03-15 15:30 GMT+2",
        "20270315T143000",
        "2027/03/15 2:30 PM",
        "15.03.2027, 14.30",
        "15. 3. 2027 14h30",
        "3/15/2027 2:30pm",
        "15/03/2027 14:30",
        "Mon, 15 Mar 2027 14:30:00 +0100",
        "Monday, March 15th, 2027 at 2:30 p.m.",
        "2027‑03‑15\u00a014:30",
    ],
)
def test_a_time_reads_the_same_however_it_is_typed(text):
    assert read_time(text, BERLIN, "start").isoformat() == MONDAY.isoformat()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2027 10:00", "2027-03-04 or 2027-04-03"),
        ("2027-02-30", "not a date"),
        ("2027-03-15 25:00", "no clock"),
        ("2027-03-15 14:00-15:00", "not an offset"),
        ("2027-03-15 09:00-10:00", "offset"),
        ("2027-03-15 10:00 PST", "timeZone"),
        ("Tue 2027-03-15 10:00", "is a Monday"),
        ("0027-03-15", "year"),
        ("next Thursday 15:00", r"could be [\d-]+, [\d-]+ or "),
        ("2027-03-28T02:30", "does not exist"),
        ("2027-10-31T02:30", "happens twice"),
    ],
)
def test_an_unclear_time_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        read_time(text, BERLIN, "start")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (" europe/BERLIN ", "Europe/Berlin"),
        ("America/New York", "America/New_York"),
        ("Tokyo", "Asia/Tokyo"),
        ("Pacific Standard Time", "America/Los_Angeles"),
        ("UTC+2", "Etc/GMT-2"),
        ("GMT-05:00", "Etc/GMT+5"),
    ],
)
def test_zones(text, key):
    assert read_zone(text).key == key


@pytest.mark.parametrize(
    "text", ["Mars/Olympus", "EST", "IST", "../../etc/passwd", "Europe", "Asia/UTC", "Asia/Berlin"]
)
def test_an_unknown_or_unclear_zone_is_refused(text):
    with pytest.raises(Refusal, match="unknown"):
        read_zone(text)


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        (("2027-03-15", None, None), ("2027-03-15", "2027-03-16")),
        (("2027-03-15", "2027-03-15", None), ("2027-03-15", "2027-03-16")),
        (("2027-03-15T00:00:00Z", "2027-03-17T00:00:00Z", True), ("2027-03-15", "2027-03-17")),
        (("2027-03-15T00:00", "2027-03-16T23:59:59", True), ("2027-03-15", "2027-03-17")),
        (("2027-03-15 9am", "10:30", None), ("2027-03-15T09:00:00+01:00", "2027-03-15T10:30:00+01:00")),
        (("2027-03-28T01:30", None, None), ("2027-03-28T01:30:00+01:00", "2027-03-28T03:30:00+02:00")),
    ],
)
def test_spans(span, expected):
    assert tuple(moment.isoformat() for moment in TypedSpan(*span).read(BERLIN)) == expected


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("rrule: freq=weekly; byday=mo, we;", "FREQ=WEEKLY;BYDAY=MO,WE"),
        ("COUNT=3;FREQ=DAILY", "FREQ=DAILY;COUNT=3"),
        ("FREQ=DAILY;UNTIL=2027-06-30", "FREQ=DAILY;UNTIL=20270630T215959Z"),
        ("Weekly", "FREQ=WEEKLY"),
        ("every weekday", "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR"),
        ("every other Monday and Thursday, 10 times", "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,TH;COUNT=10"),
        ("monthly on the third Monday until 30.06.2027", "FREQ=MONTHLY;BYDAY=3MO;UNTIL=20270630T215959Z"),
    ],
)
def test_recurrence_is_read_and_its_description_reads_back(text, rule):
    assert recurrence.read_recurrence(text, MONDAY) == rule
    assert recurrence.read_recurrence(recurrence_words.describe(rule, MONDAY), MONDAY) == rule


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("biweekly", "not understood"),
        ("every second Monday", "not understood"),
        ("FREQ=MINUTELY", "FREQ must be"),
        ("FREQ=WEEKLY;BYDAY=TU", "not a day of the rule"),
        ("FREQ=DAILY;UNTIL=20270101", "before the start"),
        ("FREQ=DAILY;COUNT=2;UNTIL=20280101", "not both"),
        ("FREQ=DAILY;COUNT=0", "between 1 and"),
        ("FREQ=DAILY;COLOUR=RED", "cannot be read"),
        ("FREQ=DAILY\r\nATTENDEE:mailto:eve@example.org", "not one recurrence rule"),
    ],
)
def test_unclear_recurrence_is_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        recurrence.read_recurrence(text, MONDAY)


def test_reminders():
    typed = ["15", "15 Min", "-PT15M", "1h30", "1.5 hours", "1,5 h", "an hour before", "P1D", "10m, 1 week", "", "PT0S"]
    minutes = reminders.read_reminders(typed)
    assert minutes == [0, 10, 15, 60, 90, 1440, 10080]
    assert reminders.read_reminders(map(reminders.describe, minutes)) == minutes


@pytest.mark.parametrize("text", ["soon", "1 month", "P1M", "5 weeks", "10 minutes after"])
def test_an_unclear_reminder_is_refused(text):
    with pytest.raises(Refusal, match="reminders"):
        reminders.read_reminders([text])


@given(st.lists(st.tuples(st.integers(-5, 75), st.integers(0, 30)), max_size=6), st.sampled_from([(9, 17), (0, 24)]))
def test_free_time_is_exactly_the_working_hours_that_are_not_busy(taken, working):
    hour, window = timedelta(hours=1), Window.of(date(2027, 3, 27), date(2027, 3, 30), BERLIN)
    busy = [(window.start + hour * start, window.start + hour * (start + length)) for start, length in taken]
    gaps = free_spans(window, WorkingHours(hour * working[0], hour * working[1], weekends=True), busy, hour)
    for moment in (window.start.astimezone(UTC) + hour * number for number in range(71)):
        is_free = moment.astimezone(BERLIN).hour in range(*working) and not any(a <= moment < b for a, b in busy)
        assert any(start <= moment < end for start, end in gaps) == is_free
