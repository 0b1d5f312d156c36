"""The demo's calendars."""

from datetime import date, timedelta
from ssl import SSLContext
from typing import Any
from uuid import uuid4

import httpx2
from icalendar import Calendar, Event

from outbox.demo.story import ADDRESS, ago, at, day

MKCALENDAR = """<C:mkcalendar xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav">
<set><prop><displayname>{name}</displayname></prop></set></C:mkcalendar>"""


def event(summary: str, start: date, end: date, *, method: str = "", **properties: Any) -> bytes:
    calendar = Calendar(version="2.0", prodid="-//Ironbrain//Demo//EN", **({"method": method} if method else {}))
    component = Event()
    fields = {"uid": str(uuid4()), "dtstamp": ago(), "summary": summary, "dtstart": start, "dtend": end}
    for name, value in (fields | properties).items():
        component.add(name, value)
    calendar.add_component(component)
    calendar.add_missing_timezones(first_date=day(0, weeks=-52), last_date=day(0, weeks=104))
    return bytes(calendar.to_ical())


def invitation() -> bytes:
    return event(
        "Signage walk-through",
        at(4, 14),
        at(4, 15, 30),
        method="REQUEST",
        location="Ostello Verde, reception",
        organizer="mailto:elena@ostello-verde.example",
        attendee=f"mailto:{ADDRESS}",
    )


def _events() -> dict[str, list[bytes]]:
    every_workday = {"freq": "weekly", "byday": ["MO", "TU", "WE", "TH", "FR"]}
    return {
        "Studio": [
            event("Stand-up", at(0, 9, weeks=-2), at(0, 9, 15, weeks=-2), rrule=every_workday),
            event("Design critique", at(2, 15, weeks=-2), at(2, 16, weeks=-2), rrule={"freq": "weekly"}),
            event("Press check: spring catalogue", at(1, 11), at(1, 13), location="Northpress, Mill Lane 4"),
            event("Quarterly books with Priya", at(3, 14), at(3, 15), description="Bring the open invoices."),
            event("Type conference", day(2, weeks=3), day(2, weeks=3) + timedelta(days=2), location="Leipzig"),
        ],
        "Personal": [
            event("Dentist", at(0, 16, 30), at(0, 17, 15), location="Dr. Aydın, Park Street 12"),
            event("Climbing", at(3, 19, weeks=-2), at(3, 21, weeks=-2), rrule={"freq": "weekly"}),
        ],
    }


def fill_calendars(url: str, password: str, tls: SSLContext) -> None:
    with httpx2.Client(base_url=url, auth=(ADDRESS, password), verify=tls, trust_env=False, timeout=60) as client:
        for number, (name, events) in enumerate(_events().items()):
            folder = f"/{ADDRESS}/{number}-{name.lower()}/"
            client.request("MKCALENDAR", folder, content=MKCALENDAR.format(name=name)).raise_for_status()
            for content in events:
                client.put(f"{folder}{uuid4()}.ics", content=content).raise_for_status()
