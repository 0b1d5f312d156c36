"""Text from documents that strangers wrote. This is the program that `sandbox` runs: it may hang or swell."""

import faulthandler
import io
import json
import logging
import signal
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from xml.etree.ElementTree import Element, iterparse

from selectolax.lexbor import LexborHTMLParser

from . import markup
from .markup import Readable

MAX_CHARACTERS = 4_000_000
MAX_MEMORY = 512 * 2**20
IDLE_SECONDS = 20
WALL_SECONDS = 120
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
MARKS = {f"{WORD}tab": " ", f"{WORD}br": "\n"}
CUT = "\n[The rest of this text is too long to show.]"


def _html(data: bytes) -> Readable:
    text, hidden = markup.to_text(data.decode())
    return Readable(_joined([text]), hidden)


def _pdf(data: bytes) -> Readable:
    from pypdf import PdfReader  # slow to import, and the other formats do without

    pages = (page.extract_text().strip() for page in PdfReader(io.BytesIO(data)).pages)
    return Readable(_joined(f"{text}\n\n" for text in pages if text))


def _docx(data: bytes) -> Readable:
    hidden: list[Element] = []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in ("word/document.xml", "word/footnotes.xml") if name in archive.namelist()]
        text = _joined(piece for name in names for piece in _docx_pieces(archive, name, hidden))
    return Readable(text.replace("\n\t\n", "\n").replace("\n\t", " | "), bool(hidden))


def _docx_pieces(archive: zipfile.ZipFile, name: str, hidden: list[Element]) -> Iterator[str]:
    for _event, element in iterparse(archive.open(name)):
        tag = element.tag.removeprefix(WORD)
        if tag == "r" and _vanishes(element):
            hidden[:] = [element]
        elif tag == "r":
            yield "".join(
                child.text or "" if child.tag == f"{WORD}t" else MARKS.get(child.tag, "") for child in element
            )
        elif tag in ("p", "tc", "tr"):
            yield "\t" if tag == "tc" else "\n"
            element.clear()


def _vanishes(run: Element) -> bool:
    mark = run.find(f"{WORD}rPr/{WORD}vanish")
    return mark is not None and mark.get(f"{WORD}val") not in ("0", "false") and bool(run.findtext(f"{WORD}t"))


def _joined(pieces: Iterable[str]) -> str:
    text = io.StringIO()
    for piece in pieces:
        text.write(piece)
        if text.tell() > MAX_CHARACTERS:
            return text.getvalue()[:MAX_CHARACTERS] + CUT
    return text.getvalue().strip()


JOBS: dict[str, Callable[[bytes], object]] = {
    "html": _html,
    "pdf": _pdf,
    "docx": _docx,
    "parsed_length": lambda data: len(LexborHTMLParser(data.decode()).html or ""),
}


def _serve() -> None:
    """Answers each job with a line. Both timers end the process, even inside a parser written in C."""
    faulthandler.dump_traceback_later(IDLE_SECONDS, exit=True)
    while request := sys.stdin.buffer.readline():
        job, seconds, length = request.decode().split()
        faulthandler.dump_traceback_later(WALL_SECONDS, exit=True)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, float(seconds))
        print(json.dumps(JOBS[job](sys.stdin.buffer.read(int(length)))), flush=True)
        faulthandler.dump_traceback_later(IDLE_SECONDS, exit=True)


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    logging.disable()
    _serve()
