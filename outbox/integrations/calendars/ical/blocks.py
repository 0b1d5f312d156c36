"""An iCalendar object as a tree of untouched lines.

icalendar splits, escapes and folds the lines. Its component parser is left out: it remembers every VTIMEZONE by name
for the whole process, so one person's "Customized Time Zone" would shift another's events, and it rewrites values
that we only want to pass on.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import webencodings
from django.utils.translation import gettext_noop
from icalendar import Parameters, vText
from icalendar.parser import Contentline, Contentlines, unescape_backslash

NAME = re.compile(r"[\w-]*")
TOP_LEVEL = {"VEVENT", "VTODO", "VJOURNAL", "VFREEBUSY", "VTIMEZONE"}
MAX_DEPTH = 8


class Broken(ValueError):
    """Calendar data that cannot be read. The message is an English sentence for people."""


class Property(NamedTuple):
    params: Parameters
    value: str

    @classmethod
    def of(cls, line: str) -> "Property":
        name, colon, value = line.partition(":")
        if colon and ";" not in name:
            return cls(Parameters(), value.strip())
        try:
            _, params, value = Contentline(line).raw_parts()
        except ValueError:
            raise Broken(gettext_noop("Its %s line cannot be read.") % name_of(line)) from None
        return cls(params, value.strip())

    def param(self, name: str) -> str:
        value = self.params.get(name, "")
        return ",".join(value) if isinstance(value, list) else str(value)

    def line(self, name: str) -> str:
        params = self.params.to_ical().decode()
        return f"{name};{params}:{self.value}" if params else f"{name}:{self.value}"


def name_of(line: str) -> str:
    return line[: NAME.match(line).end()].upper()  # type: ignore[union-attr]


@dataclass
class Block:
    name: str
    lines: dict[str, list[str]] = field(default_factory=dict)
    children: list["Block"] = field(default_factory=list)

    def all(self, name: str) -> list[Property]:
        return [Property.of(line) for line in self.lines.get(name, ())]

    def first(self, name: str) -> Property | None:
        return Property.of(self.lines[name][0]) if name in self.lines else None

    def value(self, name: str) -> str:
        found = self.first(name)
        return found.value if found else ""

    def text(self, name: str) -> str:
        return str(unescape_backslash(self.value(name))).strip()

    def named(self, name: str) -> list["Block"]:
        return [child for child in self.children if child.name == name]

    def add(self, name: str, value: Property | str) -> None:
        line = value.line(name) if isinstance(value, Property) else f"{name}:{value}"
        self.lines.setdefault(name, []).append(line)

    def put(self, name: str, *values: Property | str) -> None:
        self.drop(name)
        for value in values:
            self.add(name, value)

    def put_text(self, name: str, text: str) -> None:
        self.put(name, *([vText(text).to_ical().decode()] if text else []))

    def drop(self, *names: str) -> None:
        for name in names:
            self.lines.pop(name, None)

    def unfolded(self) -> Iterator[str]:
        yield f"BEGIN:{self.name}"
        for lines in self.lines.values():
            yield from lines
        for child in self.children:
            yield from child.unfolded()
        yield f"END:{self.name}"

    def __str__(self) -> str:
        return "".join(f"{line}\r\n" for line in self.unfolded())

    def folded(self) -> bytes:
        return bytes(Contentlines(Contentline(line) for line in self.unfolded()).to_ical())


def decode(content: bytes, charset: str | None = None) -> str:
    # RFC 5545 3.1: a line may have been folded in the middle of a character.
    whole = re.sub(rb"\r?\n[ \t](?=[\x80-\xbf])", b"", content)
    return str(webencodings.decode(whole, webencodings.lookup(charset or "") or webencodings.UTF8)[0])


def parse(text: str) -> Block:
    """Several VCALENDARs in one text become one, and an event that lacks its END does not swallow the next."""
    root = Block("VCALENDAR")
    stack: list[Block] = []
    seen = False
    unix = re.sub(r"\r+\n?", "\n", text.replace("\0", "")).lstrip()
    for line in Contentlines.from_ical(unix):  # type: ignore[no-untyped-call]
        name = name_of(line)
        subject = line.partition(":")[2].strip().upper() if name in ("BEGIN", "END") else ""
        if name == "BEGIN" and subject == "VCALENDAR":
            stack, seen = [root], True
        elif stack and name == "BEGIN":
            _begin(stack, subject)
        elif name == "END":
            del stack[next((depth for depth, block in enumerate(stack) if block.name == subject), len(stack)) :]
        elif stack and name:
            stack[-1].lines.setdefault(name, []).append(str(line))
    if not seen:
        raise Broken(gettext_noop("It is not iCalendar data (there is no BEGIN:VCALENDAR)."))
    if stack:
        raise Broken(gettext_noop("It is cut off (there is no END:VCALENDAR)."))
    return root


def _begin(stack: list[Block], name: str) -> None:
    del stack[1 if name in TOP_LEVEL else MAX_DEPTH :]
    block = Block(name)
    stack[-1].children.append(block)
    stack.append(block)
