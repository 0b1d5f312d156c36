"""HTML tables as rows of named values."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from selectolax.lexbor import LexborNode

from ..markup import attribute, line
from ..models import SCHOOL_ZONE

MOMENT = re.compile(r"\b\d\d?([./])\d\d?\1\d{4}\b(?:,? \d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?)?")
DAY_FORMATS = ("%d.%m.%Y", "%m/%d/%Y")
CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
WIDEST_SPAN = 20


@dataclass
class Row:
    node: LexborNode
    values: dict[str, str]
    """By column heading. A table without headings that has two columns is one of labels and values."""


def headings(table: LexborNode) -> list[str]:
    first = next(_rows(table), None)
    cells = _cells(first) if first else []
    in_head = first and first.parent and first.parent.tag == "thead"
    if not (in_head or all(cell.tag == "th" for cell in cells)):
        return []
    return [cell_text(cell) for cell in cells for _column in range(_span(cell))]


def rows(table: LexborNode) -> Iterator[Row]:
    names = headings(table)
    for index, node in enumerate(_rows(table)):
        if (index or not names) and (values := _values(names, _cells(node))):
            yield Row(node, values)


def cell_text(cell: LexborNode) -> str:
    """A cell that holds only an icon says what the icon's label says."""
    labels = (attribute(icon, "title") or attribute(icon, "aria-label") for icon in cell.css("[title], [aria-label]"))
    return line(cell) or next(labels, "")


def moment(text: str) -> str:
    """ISO 8601 for the German or English date in a text, which may stand there twice; or else the text."""
    written = max((match[0].replace(",", "") for match in MOMENT.finditer(text)), key=len, default="")
    for day in DAY_FORMATS[1:] if "/" in written else DAY_FORMATS[:1]:
        for clock in CLOCK_FORMATS:
            with suppress(ValueError):
                read = datetime.strptime(written, day + clock).replace(tzinfo=SCHOOL_ZONE)
                return read.isoformat() if clock else read.date().isoformat()
    return text


def _values(names: list[str], cells: list[LexborNode]) -> dict[str, str]:
    texts = [cell_text(cell) for cell in cells]
    if not names and len(cells) == 2 and texts[0]:
        return {texts[0].removesuffix(":"): texts[1]}
    # A row that does not fill the columns exactly could put a value under the wrong heading.
    fits = len(cells) > 1 and sum(map(_span, cells)) == len(names)
    values: dict[str, str] = {}
    column = 0
    for cell, text in zip(cells, texts, strict=True):
        name = names[column] if fits or len(cells) == len(names) else ""
        if text:
            values[name if name and name not in values else f"{name or 'column'} {column + 1}"] = text
        column += _span(cell) if fits else 1
    return values


def _rows(table: LexborNode) -> Iterator[LexborNode]:
    """Not those of a table inside it."""
    return (row for part in table.iter() for row in part.iter() if row.tag == "tr")


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def _span(cell: LexborNode) -> int:
    span = attribute(cell, "colspan")
    return min(int(span[:3]), WIDEST_SPAN) or 1 if span.isdecimal() else 1
