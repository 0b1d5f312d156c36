"""PROPFIND and REPORT, and their multistatus answers (RFC 4918)."""

from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, ParseError, fromstring

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal

from .server import Server, refusal_for

NAMESPACES = {"D": "DAV:", "C": "urn:ietf:params:xml:ns:caldav", "S": "http://calendarserver.org/ns/"}
DECLARATIONS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())


@dataclass(frozen=True)
class Resource:
    url: str
    status: str
    """Of the resource as a whole, if the server gives one: "404"."""
    properties: Element

    def has(self, path: str) -> bool:
        return self.properties.find(path, NAMESPACES) is not None

    def all(self, path: str) -> list[Element]:
        return self.properties.findall(path, NAMESPACES)

    def text(self, path: str) -> str:
        return self.properties.findtext(path, "", NAMESPACES).strip()

    def links(self, path: str) -> list[str]:
        return [_link(self.url, href.text) for href in self.all(f"{path}/D:href") if href.text]


@dataclass(frozen=True)
class Answer:
    resources: list[Resource]
    sync_token: str


def wanted(*names: str) -> str:
    return f"<D:prop>{''.join(f'<{name}/>' for name in names)}</D:prop>"


def describe(server: Server, url: str, *names: str) -> Resource:
    resources = ask(server, "PROPFIND", url, "D:propfind", wanted(*names), depth=0).resources
    return resources[0] if resources else Resource(url, "", Element("prop"))


def members(server: Server, url: str, *names: str) -> list[Resource]:
    """The collection itself is among them."""
    return ask(server, "PROPFIND", url, "D:propfind", wanted(*names), depth=1).resources


def ask(server: Server, method: str, url: str, tag: str, content: str, *, depth: int) -> Answer:
    body = f'<?xml version="1.0" encoding="utf-8"?><{tag} {DECLARATIONS}>{content}</{tag}>'.encode()
    response = server.send(method, url, body, {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"})
    if not response.is_success:
        raise refusal_for(response)
    try:
        root = fromstring(response.content)
        if response.status_code != HTTPStatus.MULTI_STATUS or root.tag != "{DAV:}multistatus":
            raise ParseError
        resources = [_resource(str(response.url), element) for element in root.iterfind("{DAV:}response")]
    except (ParseError, ValueError, LookupError):
        message = _("%(host)s did not answer as a CalDAV server.") % {"host": response.url.host}
        raise Refusal("server_refused", message, _("Check the address with your provider.")) from None
    return Answer(resources, root.findtext("{DAV:}sync-token", "").strip())


def _resource(base: str, response: Element) -> Resource:
    properties = Element("prop")
    for group in response.iterfind("{DAV:}propstat"):
        if _status(group) == "200":
            properties.extend(group.findall("{DAV:}prop/*"))
    return Resource(_link(base, response.findtext("{DAV:}href", "")), _status(response), properties)


def _status(element: Element) -> str:
    return "".join(element.findtext("{DAV:}status", "").split()[1:2])


def _link(base: str, href: str) -> str:
    try:
        return urljoin(base, href.strip())
    except ValueError:
        return base
