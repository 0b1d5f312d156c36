"""From any address on a server to the calendars of a login (RFC 6764, RFC 4791 6.2.1)."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import unquote, urljoin

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal

from .server import Server
from .webdav import Resource, describe, members

HOME = "C:calendar-home-set"
# Whose calendars are delegated to this login: Apple's extension, and sabre/dav's groups.
DELEGATIONS = ("S:calendar-proxy-read-for", "S:calendar-proxy-write-for", "D:group-membership")
PRINCIPAL = (HOME, "C:calendar-user-address-set", "C:schedule-inbox-URL", *DELEGATIONS)
CALENDAR = (
    "D:resourcetype",
    "D:displayname",
    "D:current-user-privilege-set",
    "C:supported-calendar-component-set",
    "C:schedule-calendar-transp",
    "C:schedule-default-calendar-URL",
)
ENTRANCE = ("D:current-user-principal", HOME, *CALENDAR)
MAX_HOMES, MAX_CALENDARS = 25, 200


@dataclass(frozen=True)
class FoundCalendar:
    url: str
    name: str
    writable: bool = False
    blocks_time: bool = True
    is_default: bool = False


@dataclass(frozen=True)
class Found:
    calendars: list[FoundCalendar]
    addresses: list[str]
    sends_invitations: bool


def discover(server: Server) -> Found:
    """The address of one calendar gives that calendar alone."""
    start = principal = describe(server, str(server.url), *ENTRANCE)
    for url in start.links("D:current-user-principal")[:1]:
        try:
            principal = describe(server, url, *PRINCIPAL)
        except Refusal as refusal:
            if not _is_calendar(start) or refusal.code != "server_refused":
                raise
    homes = [] if _is_calendar(start) else principal.links(HOME)[:MAX_HOMES] or [start.url]
    own = [resource for home in homes for resource in members(server, home, *CALENDAR)] or [start]
    defaults = {_folder(url) for resource in own for url in resource.links("C:schedule-default-calendar-URL")}
    delegated = _delegated(server, principal) if homes else []
    calendars = {_folder(r.url): _calendar(r, defaults, is_own=False) for r in delegated if _is_calendar(r)}
    calendars = calendars | {_folder(r.url): _calendar(r, defaults, is_own=True) for r in own if _is_calendar(r)}
    if len(calendars) > MAX_CALENDARS:
        raise Refusal("too_large", _("An account can have at most %(limit)s calendars.") % {"limit": MAX_CALENDARS})
    links = principal.links("C:calendar-user-address-set")
    addresses = [unquote(link[7:]).lower() for link in links if link.lower().startswith("mailto:")]
    return Found(list(calendars.values()), addresses, bool(principal.links("C:schedule-inbox-URL")))


def find_entrance(server: Server) -> str:
    """The address to keep: the given one, or else the host's well-known one.

    It is looked for only once. Otherwise, deleting the one calendar that was connected would open all the others.
    """
    given, well_known, refused = str(server.url), urljoin(str(server.url), "/.well-known/caldav"), None
    try:
        about = describe(server, given, *ENTRANCE)
        if _is_calendar(about) or about.links("D:current-user-principal") or about.links(HOME):
            return given
    except Refusal as refusal:
        if refusal.code != "server_refused":
            raise
        refused = refusal
    with _if_there():
        describe(server, well_known, *ENTRANCE)
        return well_known
    if refused is None:
        return given
    hint = _("Use the CalDAV address that your provider gives. For a link to an .ics file, give no user name.")
    raise Refusal("server_refused", _("No calendars can be reached there. %(why)s") % {"why": refused.message}, hint)


def _delegated(server: Server, principal: Resource) -> list[Resource]:
    links = (url for name in DELEGATIONS for url in principal.links(name))
    others = dict.fromkeys(url.partition("/calendar-proxy-")[0].rstrip("/") + "/" for url in links)
    found = []
    for other in list(others)[:MAX_HOMES]:
        with _if_there("untrusted_server"):
            for home in describe(server, other, HOME).links(HOME)[:1]:
                found += members(server, home, *CALENDAR)
    return found


@contextmanager
def _if_there(*also: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.code not in ("server_refused", *also):
            raise


def _is_calendar(resource: Resource) -> bool:
    kinds = {kind.get("name", "").upper() for kind in resource.all("C:supported-calendar-component-set/C:comp")}
    return resource.has("D:resourcetype/C:calendar") and (not kinds or "VEVENT" in kinds)


def _calendar(resource: Resource, defaults: set[str], *, is_own: bool) -> FoundCalendar:
    url = _folder(resource.url)
    privileges = {element.tag for element in resource.all("D:current-user-privilege-set/D:privilege/*")}
    return FoundCalendar(
        url=url,
        name=resource.text("D:displayname") or unquote(url.split("/")[-2]),
        writable=not privileges or bool(privileges & {"{DAV:}all", "{DAV:}write", "{DAV:}write-content"}),
        blocks_time=is_own and not resource.has("C:schedule-calendar-transp/C:transparent"),
        is_default=url in defaults,
    )


def _folder(url: str) -> str:
    return url.rstrip("/") + "/"
