"""Each parser that we wrote, by itself. It gives a value or its own kind of error."""

from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import strategies as st

from ironbrain.catalog.cursors import read_cursor, write_cursor
from ironbrain.catalog.errors import Refusal
from ironbrain.network.addresses import read_address
from ironbrain.network.endpoints import Endpoint
from outbox import bounds, invisible, times
from outbox.inspection import lookalikes
from outbox.integrations.calendars.ical import blocks, feeds
from outbox.integrations.calendars.ical.series import Series, Window
from outbox.integrations.calendars.typed import recurrence, recurrence_words, reminders, zones
from outbox.integrations.connectors.actions import checking, fields
from outbox.integrations.mail.actions import markup as written
from outbox.integrations.mail.addresses import parse_addresses
from outbox.integrations.mail.index.content import markup, parsing, quotes, words
from tests.bad_input import samples
from tests.bad_input.mangling import mangle_json, mangled, mangled_bytes, randoms
from tests.bad_input.search import search
from tests.outbox.integrations.calendars.samples import BERLIN

STARTS = [date(2027, 3, 2), datetime(2027, 3, 2, 10, tzinfo=BERLIN)]
SPRING = Window.of(date(2027, 3, 1), date(2027, 6, 1), BERLIN)


def read_recurrence(text):
    for start in STARTS:
        if rule := recurrence.read_recurrence(text, start):
            recurrence_words.describe(rule, start)


def read_calendar(content):
    for text in feeds.split(blocks.parse(blocks.decode(content))).values():
        series = Series.read(text)
        series.span()
        list(series.between(SPRING))


def read_mail(raw):
    # PostgreSQL stores neither a NUL nor a lone surrogate.
    for text in strings(vars(parsing.parse(raw))):
        assert b"\0" not in text.encode()


def strings(value):
    if isinstance(value, dict | list):
        return [text for inner in (value.values() if isinstance(value, dict) else value) for text in strings(inner)]
    return [value] if isinstance(value, str) else []


def read_tool(drawn):
    schema, arguments = (each if isinstance(each, dict) else {} for each in drawn)
    form = fields.ArgumentsForm(shown := fields.arguments_of(schema, arguments))
    fields.ArgumentsForm(shown, {field.name: field.value() for field in form}).is_valid()
    checking.check_arguments(schema, arguments)


def tools(random):
    words = ["$ref", "type", "enum", "items", "anyOf", "#", "#/properties/size", "array", "$id", "not"]
    arguments = random.choice([samples.TOOL_ARGUMENTS, mangle_json(random, samples.TOOL_ARGUMENTS, words)])
    return mangle_json(random, samples.TOOL_SCHEMA, words), arguments


def typed(*texts):
    return mangled(*texts) | mangled(*texts) | st.text(st.characters(codec="utf-8", min_codepoint=1))


PARSERS = {
    "addresses": (typed(*samples.ADDRESSES), parse_addresses, Refusal),
    "search query": (typed(*samples.QUERIES), words.terms, Refusal),
    "cursor": (typed(write_cursor([1, "a"], "list")), lambda text: read_cursor(text, "list"), Refusal),
    "URL": (typed(*samples.URLS), read_address, Refusal),
    "mail server": (
        typed("imaps://bücher.example:993", "imap://[::1]"),
        lambda t: Endpoint.parse(t, "imap"),
        ValueError,
    ),
    "domain": (typed("exämple.co.uk", "xn--exmple-cua.org"), lookalikes.mixes_scripts, ()),
    "invisible characters": (typed(samples.SECRETS, "a\u200db 👩‍👩‍👧"), invisible.reveal, ()),
    "time": (typed(*samples.TIMES), lambda text: times.read_time(text, BERLIN, "start"), Refusal),
    "bound": (
        typed(*samples.TIMES, "3 days ago", "last week"),
        lambda text: bounds.read_bound(text, BERLIN, "since"),
        Refusal,
    ),
    "time of day": (typed(*samples.CLOCKS), lambda text: times.read_clock(text, "dayStart"), Refusal),
    "time zone": (typed(*samples.ZONES), zones.read_zone, Refusal),
    "recurrence": (typed(*samples.RECURRENCES), read_recurrence, Refusal),
    "reminder": (typed(*samples.REMINDERS), lambda text: reminders.read_reminders([text]), Refusal),
    "iCalendar": (mangled_bytes(*samples.CALENDARS), read_calendar, blocks.Broken),
    "MIME": (mangled_bytes(*samples.MAILS), read_mail, ()),
    # Longer HTML can stall the library, which is why it runs in a process of its own.
    "HTML": (mangled(samples.HTML, longest=5000), markup.to_text, ()),
    "quoted text": (typed(samples.MAILS[0]), lambda text: quotes.opening(text, 200), ()),
    "Markdown": (
        mangled(samples.MARKDOWN, longest=20_000),
        lambda t: written.to_text(written.from_markdown(t)),
        Refusal,
    ),
    "tool schema": (randoms.map(tools), read_tool, Refusal),
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_answers_or_refuses(name, fence):
    inputs, parse, refusal = PARSERS[name]
    fence.close()

    def check(value):
        with suppress(refusal):
            parse(value)

    search(inputs, check, 80)


def test_the_search_reports_a_crash_and_a_hang(monkeypatch):
    monkeypatch.setattr("tests.bad_input.search.CPU_SECONDS", 0.05)

    def check(spins):
        while spins:
            pass
        raise KeyError

    with pytest.raises(AssertionError, match=r"(?s)(?=.*Hang)(?=.*KeyError)"):
        search(st.booleans(), check, 10)
