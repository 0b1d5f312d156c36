"""Which modules a school has, going by the links on its dashboard."""

from collections.abc import Collection
from typing import Literal

Availability = Literal["available", "experimental", "not-installed", "unknown"]

# Each module with the first path segments below /iserv/ that show it. One without any is part of every IServ.
MODULES: dict[str, tuple[str, ...]] = {
    "account": (),
    "profile": (),
    "users": (),
    "notifications": (),
    "app": (),
    "calendar": ("calendar", "calendar4"),
    "files": ("file", "fs"),
    "mail": ("mail",),
    "messenger": ("messenger",),
    "exercise": ("exercise",),
    "timetable": ("timetable", "time-table", "dsa-timetable", "dieschulapp"),
    "news": ("news",),
    "poll": ("poll",),
    "forums": ("forums", "forum"),
    "course_selection": ("courseselection",),
    "mailing_lists": ("mailinglist",),
    "etherpad": ("etherpad",),
    "print": ("print",),
    "groupview": ("groupview",),
    "help": ("help",),
    "office": ("office",),
    "conference": ("videoconference",),
    "pinboard": ("dsa-pinboard",),
    "excalidraw": ("excalidraw",),
    "education": ("eduplacesconnector",),
}
EXPERIMENTAL = ("pinboard", "excalidraw", "education")


def module_matrix(segments: Collection[str]) -> dict[str, Availability]:
    return {module: _availability(module, segments) for module in MODULES}


def offered_modules(segments: Collection[str]) -> list[str]:
    return [module for module, state in module_matrix(segments).items() if state in ("available", "unknown")]


def known_segments(found: Collection[str]) -> list[str]:
    return [segment for segments in MODULES.values() for segment in segments if segment in found]


def _availability(module: str, segments: Collection[str]) -> Availability:
    if not MODULES[module]:
        return "available"
    if not segments:
        return "unknown"
    if not any(segment in segments for segment in MODULES[module]):
        return "not-installed"
    return "experimental" if module in EXPERIMENTAL else "available"
