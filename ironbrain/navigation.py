"""The menus. An app adds its entries in its `urls.py`, beside the pages they lead to."""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import Promise


@dataclass(frozen=True)
class Entry:
    label: str | Promise
    url_name: str
    icon: str = ""
    order: int = 50
    also_under: tuple[str, ...] = ()
    """Paths that belong to this entry, besides those below its own."""
    visible: Callable[[HttpRequest], bool] = lambda request: True
    count: Callable[[HttpRequest], int] = lambda request: 0
    """The number beside the label."""
    counter_url_name: str = ""
    """A view that answers with that number, for open pages to poll."""


@dataclass(frozen=True)
class Link:
    entry: Entry
    url: str
    current: bool
    count: int


@dataclass
class Menu:
    entries: dict[str, Entry] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        self.entries[entry.url_name] = entry

    def links(self, request: HttpRequest) -> list[Link]:
        entries = sorted(self.entries.values(), key=lambda entry: entry.order)
        urls = [(entry, reverse(entry.url_name)) for entry in entries if entry.visible(request)]
        return [
            Link(entry, url, request.path.startswith((url, *entry.also_under)), entry.count(request))
            for entry, url in urls
        ]


main = Menu()
settings = Menu()
