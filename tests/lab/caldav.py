"""Radicale, and a view of a CalDAV account that does not go through Ironbrain."""

import secrets
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import httpx2

from outbox.demo import servers
from outbox.demo.calendars import MKCALENDAR
from outbox.demo.servers import HOST
from tests.lab.environment import AUTHORITY, PASSWORD, new_folder
from tests.lab.imap import new_address


@dataclass
class CaldavAccount:
    user: str
    port: int
    storage: Path  # one folder per calendar, one file per event
    password: str = PASSWORD

    @property
    def url(self):
        return f"https://{HOST}:{self.port}/"

    def request(self, method, url, **options):
        login = (self.user, self.password)
        tls = AUTHORITY.client_context()
        return httpx2.request(method, url, auth=login, verify=tls, trust_env=False, timeout=120, **options)

    def add_calendar(self, name):
        """Returns the new calendar's URL."""
        url = f"{self.url}{self.user}/{secrets.token_hex(4)}/"
        self.request("MKCALENDAR", url, content=MKCALENDAR.format(name=escape(name))).raise_for_status()
        return url

    def put(self, calendar_url, ics, name=None):
        """Returns the event's URL."""
        url = f"{calendar_url}{name or secrets.token_hex(8) + '.ics'}"
        self.request("PUT", url, content=ics, headers={"Content-Type": "text/calendar"}).raise_for_status()
        return url


@dataclass
class Radicale:
    root: Path
    port: int

    def new_account(self, user=None):
        user = user or new_address()
        with (self.root / "users").open("a") as users:
            users.write(f"{user}:{PASSWORD}\n")
        return CaldavAccount(user, self.port, self.root / "calendars" / "collection-root" / user)


@contextmanager
def radicale():
    root = new_folder("radicale")
    with servers.radicale(root, AUTHORITY.server_file, {new_address(): PASSWORD}) as port:
        yield Radicale(root, port)
