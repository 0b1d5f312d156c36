"""Small calendars, and a server to publish them on or to put in front of Radicale."""

import threading
from contextlib import contextmanager
from datetime import date
from email.message import EmailMessage
from email.utils import make_msgid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zoneinfo import ZoneInfo

import httpx2

from outbox.demo.servers import HOST
from outbox.integrations.calendars.ical.series import Series, Window
from outbox.integrations.calendars.results import shown
from tests.lab.environment import AUTHORITY

TRUST = AUTHORITY.client_context()
BERLIN = ZoneInfo("Europe/Berlin")


def event(*lines, uid="one", summary="Meeting"):
    body = "\r\n".join(lines)
    return f"BEGIN:VEVENT\r\nUID:{uid}\r\nDTSTAMP:20270101T000000Z\r\nSUMMARY:{summary}\r\n{body}\r\nEND:VEVENT\r\n"


def ics(*components):
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//Tests//EN\r\n{''.join(components)}END:VCALENDAR\r\n"


def timed(summary, start, end, *lines):
    """One event in Berlin, with its summary as UID."""
    times = f"DTSTART;TZID=Europe/Berlin:{start}00", f"DTEND;TZID=Europe/Berlin:{end}00"
    return event(*times, *lines, uid=summary, summary=summary)


def meeting(guest, *lines, summary="Planning", start="20270302T1000", end="20270302T1100"):
    people = "ORGANIZER;CN=Anna:mailto:anna@example.org", f"ATTENDEE;PARTSTAT=NEEDS-ACTION;RSVP=TRUE:mailto:{guest}"
    return timed(summary, start, end, *people, "ATTENDEE;PARTSTAT=ACCEPTED:mailto:lee@example.org", *lines)


def invitation(guest, *lines, method="REQUEST", sender="anna@example.org", **options):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, guest, "Invitation"
    message["Message-ID"] = make_msgid(domain="example.org")
    message.set_content("You are invited.")
    text = ics(f"METHOD:{method}\r\n", meeting(guest, *lines, **options))
    message.add_alternative(text, subtype="calendar", params={"method": method})
    return message


def spans(text, first, last, zone=BERLIN):
    window = Window.of(date.fromisoformat(first), date.fromisoformat(last), zone)
    return sorted((shown(each.start, zone), shown(each.end, zone)) for each in Series.read(text).between(window))


def starts(*arguments):
    return [start for start, _ in spans(*arguments)]


class Site:
    """Answers with `answer(request)`: a status, headers and a body, or None to drop the connection."""

    def __init__(self, answer):
        self.answer, self.requests, self.url = answer, [], ""

    def writes(self):
        return [request for request in self.requests if request.method in ("PUT", "DELETE", "POST")]


@contextmanager
def site(answer, context=None):
    served = Site(answer)

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = httpx2.Request(
                self.command, served.url + self.path[1:], headers=self.headers.items(), content=body
            )
            served.requests.append(request)
            if reply := served.answer(request):
                status, headers, content = reply
                content = content.encode() if isinstance(content, str) else content
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_PUT = do_POST = do_DELETE = do_PROPFIND = do_REPORT = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        server.socket = (context or AUTHORITY.server_context()).wrap_socket(server.socket, server_side=True)
        served.url = f"https://{HOST}:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield served
        server.shutdown()


def relay(caldav, request):
    """Radicale's own answer to the request."""
    headers = {name: value for name, value in request.headers.items() if name not in ("host", "accept-encoding")}
    url = caldav.url + request.url.raw_path.decode()[1:]
    response = httpx2.request(
        request.method, url, headers=headers, content=request.content, verify=TRUST, trust_env=False
    )
    passed = {name: value for name, value in response.headers.items() if name in ("etag", "content-type", "location")}
    return response.status_code, passed, response.content
