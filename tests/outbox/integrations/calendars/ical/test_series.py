from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import icalendar
import pytest
import recurring_ical_events
from hypothesis import given
from hypothesis import strategies as st

from outbox.integrations.calendars.ical import feeds
from outbox.integrations.calendars.ical.blocks import Broken, decode, parse
from outbox.integrations.calendars.ical.series import Series, Window
from outbox.integrations.calendars.ical.vtimezone import definition_of
from outbox.integrations.calendars.ical.zones import DefinedZone
from tests.outbox.integrations.calendars.samples import BERLIN, event, ics, spans, starts, timed

MARCH = "2027-03-01", "2027-04-01"
MONDAYS = timed("Weekly", "20270301T0900", "20270301T1000", "RRULE:FREQ=WEEKLY;COUNT=3")


def custom_zone(offset):
    observance = f"DTSTART:16010101T000000\r\nTZOFFSETFROM:{offset}\r\nTZOFFSETTO:{offset}"
    return f"BEGIN:VTIMEZONE\r\nTZID:Custom\r\nBEGIN:STANDARD\r\n{observance}\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\n"


def days(text):
    return [int(start[8:10]) for start in starts(text, *MARCH)]


@pytest.mark.parametrize(
    "exclusion",
    [
        "EXDATE;TZID=Europe/Berlin:20270308T090000",
        "EXDATE:20270308T080000Z",
        "EXDATE:20270308T090000",
        "EXDATE;VALUE=DATE:20270308",
        "EXDATE;TZID=America/New_York:20270308T030000,20280101T030000,",
    ],
)
def test_an_exclusion_counts_however_it_is_written(exclusion):
    assert days(ics(MONDAYS.replace("RRULE", f"{exclusion}\r\nRRULE"))) == [1, 15]


def test_an_occurrence_can_move_into_the_window_out_of_it_or_be_cancelled():
    series = timed("Weekly", "20270222T0900", "20270222T1000", "RRULE:FREQ=WEEKLY;COUNT=4")
    inward = timed("Weekly", "20270303T0900", "20270303T1000", "RECURRENCE-ID:20270222T080000Z")
    outward = timed("Weekly", "20270501T0900", "20270501T1000", "RECURRENCE-ID:20270301T080000Z")
    cancelled = timed("Weekly", "20270308T0900", "20270308T1000", "RECURRENCE-ID:20270308T080000Z", "STATUS:CANCELLED")
    assert days(ics(inward, series, outward, cancelled)) == [3, 15]


def test_a_change_to_this_and_future_moves_the_rest():
    change = timed("Weekly", "20270309T1400", "20270309T1430", "RECURRENCE-ID;RANGE=THISANDFUTURE:20270308T080000Z")
    assert spans(ics(MONDAYS, change), "2027-03-10", "2027-04-01") == [
        ("2027-03-16T14:00:00+01:00", "2027-03-16T14:30:00+01:00")
    ]


def test_added_dates_and_periods_are_occurrences():
    text = ics(timed("A", "20270301T0900", "20270301T1000", "RDATE;VALUE=PERIOD:20270305T120000Z/PT3H"))
    assert spans(text, *MARCH)[1] == ("2027-03-05T13:00:00+01:00", "2027-03-05T16:00:00+01:00")


@pytest.mark.parametrize(("until", "last"), [("20270315", 15), ("20270315T080000Z", 15), ("20270315T075959Z", 8)])
def test_until_is_included(until, last):
    assert days(ics(MONDAYS.replace("COUNT=3", f"UNTIL={until}")))[-1] == last


def test_exchange_names_whole_days_by_local_midnight():
    lines = "DTSTART;VALUE=DATE:20270301", "RRULE:FREQ=WEEKLY;UNTIL=20270314T230000Z", "EXDATE:20270307T230000Z"
    assert days(ics(event(*lines))) == [1, 15]


def test_days_and_floating_times_are_the_same_everywhere():
    whole, floating = ics(event("DTSTART;VALUE=DATE:20270302")), ics(event("DTSTART:20270302T090000"))
    for zone, offset in (("Pacific/Honolulu", "-10:00"), ("Asia/Tokyo", "+09:00")):
        assert spans(whole, "2027-03-02", "2027-03-03", ZoneInfo(zone)) == [("2027-03-02", "2027-03-03")]
        assert spans(whole, "2027-03-03", "2027-03-04", ZoneInfo(zone)) == []
        assert starts(floating, *MARCH, ZoneInfo(zone)) == [f"2027-03-02T09:00:00{offset}"]


@pytest.mark.parametrize("name", ["W. Europe Standard Time", "europe/berlin", "/mozilla.org/20070129_1/Europe/Berlin"])
def test_a_zone_is_known_by_its_other_names(name):
    text = ics(event(f'DTSTART;TZID="{name}":20270327T090000', "RRULE:FREQ=DAILY;COUNT=2"))
    assert starts(text, *MARCH, UTC) == ["2027-03-27T08:00:00+00:00", "2027-03-28T07:00:00+00:00"]


def test_one_calendars_zone_definition_does_not_shift_anothers():
    texts = [ics(custom_zone(offset), event("DTSTART;TZID=Custom:20270302T120000")) for offset in ("+0700", "-0300")]
    assert [starts(text, *MARCH, UTC)[0][11:16] for text in texts] == ["05:00", "15:00"]


def test_a_day_of_duration_follows_the_clock_and_hours_do_not():
    ends = [
        spans(ics(event("DTSTART;TZID=Europe/Berlin:20270327T120000", f"DURATION:{length}")), *MARCH)[0][1]
        for length in ("P1D", "PT24H")
    ]
    assert ends == ["2027-03-28T12:00:00+02:00", "2027-03-28T13:00:00+02:00"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("RRULE:FREQ=SECONDLY", "too often"),
        ("RRULE:FREQ=SECONDLY;BYSETPOS=2;COUNT=5", "too often"),
        ("RRULE:FREQ=DAILY;INTERVAL=0", "cannot be read"),
        ("RRULE:every day", "cannot be read"),
        ("RRULE:FREQ=MONTHLY;BYDAY=99MO", "cannot exist"),
        ("DTEND:20260101T000000Z", "ends before it starts"),
        ("DTEND;TZID=Mars/Olympus:20270301T100000", "Mars/Olympus"),
        ("DTEND:20270231T100000Z", "not a date"),
        ("DURATION:P99999999D", "longer than"),
    ],
)
def test_a_broken_event_names_its_cause(line, cause):
    with pytest.raises(Broken, match=cause):
        spans(ics(event("DTSTART:20270301T090000Z", line)), *MARCH)


def test_a_rule_that_never_matches_is_walked_no_further_than_the_window():
    # Unbounded, each of these would be followed hour by hour to the year 9999.
    for minute in range(60):
        never = f"RRULE:FREQ=HOURLY;BYMINUTE={minute};BYSETPOS=2"
        assert days(ics(event("DTSTART:20270301T090000Z", never))) == [1]


def test_a_sloppy_file_reads_like_a_clean_one():
    clean = ics(timed("Grüße", "20270301T0900", "20270301T1000", "RRULE:FREQ=WEEKLY;COUNT=2"))
    sloppy = b"\xef\xbb\xbf\n" + clean.lower().replace("\r\n", " \n\n").encode().replace(b"\xc3\xbc", b"\xc3\n \xbc")
    assert spans(decode(sloppy), *MARCH) == spans(clean, *MARCH)
    assert Series.read(decode(sloppy)).main.summary == "grüße"


def test_a_feed_loses_no_event_to_a_shared_uid_or_a_missing_end():
    first, second = (event(f"DTSTART:2027030{day}T090000Z") for day in (1, 2))
    revised = [event(f"DTSTART:2027031{n}T090000Z", f"SEQUENCE:{n}", uid="revised") for n in (1, 0)]
    objects = feeds.split(parse(ics(first.replace("END:VEVENT\r\n", ""), second, *revised)))
    assert sorted(day for text in objects.values() for day in days(text)) == [1, 2, 11]


RULES = st.sampled_from(
    [
        "FREQ=DAILY",
        "FREQ=DAILY;BYDAY=MO,TU,WE,TH,FR",
        "FREQ=WEEKLY",
        "FREQ=WEEKLY;BYDAY=SU,TU;WKST=SU",
        "FREQ=WEEKLY;BYDAY=MO,FR;BYSETPOS=2",
        "FREQ=MONTHLY",
        "FREQ=MONTHLY;BYMONTHDAY=-1",
        "FREQ=MONTHLY;BYDAY=2WE",
        "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
        "FREQ=YEARLY",
        "FREQ=YEARLY;BYMONTH=3,10;BYDAY=-1SU",
        "FREQ=YEARLY;BYWEEKNO=1,53;BYDAY=MO",
    ]
)
ZONES = [
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "Asia/Kolkata",
    "America/Santiago",
    "Asia/Jerusalem",
]


@given(
    RULES, st.integers(1, 5), st.dates(date(2022, 1, 1), date(2027, 6, 1)), st.sampled_from(ZONES), st.integers(0, 365)
)
def test_it_agrees_with_another_implementation(rule, interval, first, zone, offset):
    text = ics(
        event(f"DTSTART;TZID={zone}:{first:%Y%m%d}T093000", "DURATION:PT1H", f"RRULE:{rule};INTERVAL={interval}")
    )
    start = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(offset)
    window, series = Window(start, start + timedelta(100), BERLIN), Series.read(text)
    theirs = recurring_ical_events.of(icalendar.Calendar.from_ical(text)).between(window.start, window.end)
    assert sorted(each.start for each in series.between(window)) == sorted(each.start for each in theirs)
    assert all(series.span()[0] <= each.start <= each.end <= series.span()[1] for each in series.between(window))


@pytest.mark.parametrize("name", [*ZONES, "Africa/Casablanca", "Europe/Dublin"])
def test_a_written_vtimezone_gives_the_offsets_of_the_zone(name):
    zone = ZoneInfo(name)
    defined = DefinedZone(definition_of(zone, name, 2027))
    for hours in range(0, 24 * 365 * 3, 5):
        moment = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=hours, minutes=15)
        assert moment.astimezone(defined).isoformat() == moment.astimezone(zone).isoformat()


def test_a_written_vtimezone_has_rules_that_do_not_run_out():
    lines = str(definition_of(BERLIN, "Europe/Berlin", 2027)).split()
    assert {"DTSTART:20260329T020000", "RRULE:FREQ=YEARLY;BYMONTH=3;BYDAY=-1SU"} <= set(lines)
    assert {"DTSTART:20261025T030000", "RRULE:FREQ=YEARLY;BYMONTH=10;BYDAY=-1SU"} <= set(lines)
