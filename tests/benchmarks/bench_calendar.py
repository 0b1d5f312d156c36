"""A week of a large calendar, asked again, beside the least that the server needs to say that nothing has changed."""

import re
from datetime import date, datetime, timedelta

import httpx2

from outbox.demo.servers import HOST
from tests.benchmarks.rows import Row, at_most, time_ms
from tests.lab.environment import AUTHORITY

FIRST, MONDAY = datetime.fromisoformat("2025-01-06T08:00"), date(2025, 3, 3)
PER_DAY, SERIES_EVERY, RUNS = 7, 250, 8
EVENT = """BEGIN:VCALENDAR
VERSION:2.0
PRODID:-//Benchmark//EN
BEGIN:VEVENT
UID:{number}
DTSTAMP:20250101T000000Z
SUMMARY:Meeting {number}
LOCATION:Room 4
DTSTART;TZID=Europe/Berlin:{start:%Y%m%dT%H%M%S}
DURATION:PT45M
{rule}END:VEVENT
END:VCALENDAR
"""
CHANGES = """<sync-collection xmlns="DAV:"><sync-token>{token}</sync-token><sync-level>1</sync-level>
<prop><getetag/></prop></sync-collection>"""


def fill(folder, count):
    """Straight into Radicale's storage: with each PUT it would look through all the others."""
    for number in range(count):
        start = FIRST + timedelta(days=number // PER_DAY, hours=number % PER_DAY)
        rule = "" if number % SERIES_EVERY else "RRULE:FREQ=WEEKLY\n"
        (folder / f"{number}.ics").write_text(EVENT.format(number=number, start=start, rule=rule), newline="\r\n")


def change_check(bench, account, url):
    login, tls = (account.user, account.password), AUTHORITY.client_context()
    client = bench.enter_context(httpx2.Client(auth=login, verify=tls, trust_env=False, timeout=300))

    def since(token):
        return client.request("REPORT", url, content=CHANGES.format(token=token)).raise_for_status().text

    token = re.search("<sync-token>(.+)</sync-token>", since(""))[1]
    assert "<response>" not in since(token)
    return lambda: since(token)


def run(bench):
    account, installation, count = bench.caldav(), bench.installation(), bench.size(5000)
    folder = account.add_calendar("Work").split("/")[-2]
    fill(account.storage / folder, count)
    url = f"https://{HOST}:{bench.distant(account.port)}/{account.user}/{folder}/"
    check = change_check(bench, account, url)
    installation.addcalendar(url, account.user, account.password)
    token = installation.addtoken("calendar")
    ours = installation.start().mcp(token).initialize()

    def week():
        answer = ours.call("list_appointments", date=str(MONDAY), range="week")
        assert len(answer["items"]) > 7 * PER_DAY and "stale" not in answer, answer

    first = time_ms(week)
    # The server's own time varies by more than the 25 ms in question, and only upwards. So the quickest of each count.
    again, bare = map(min, zip(*((time_ms(week), time_ms(check)) for _ in range(RUNS)), strict=True))
    yield Row(f"One bare change check on a calendar with {count:,} events", bare, "ms")
    yield at_most(f"A week of a calendar with {count:,} events, asked again", again, bare + 25)
    yield Row("The same week for the first time, which copies the calendar", first, "ms")
