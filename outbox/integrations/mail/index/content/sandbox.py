"""Runs the parsers that a crafted file can stall in processes of their own, with limits on time and memory.

That includes all HTML: a few kilobytes of nested elements and one CSS selector keep its parser busy for years.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from . import documents
from .markup import Readable

PROCESSES = 2
SECONDS = 15.0  # of CPU time, for a document
SECONDS_FOR_HTML = 1.0  # and one more for each so many characters:
HTML_PER_SECOND = 300_000
REUSED_WITHIN = 5.0  # well before it ends by itself


class Unreadable(Exception):
    pass


class _Reader:
    """Keeps its process for the next job, as starting one takes a hundred times as long as a usual mail."""

    process: "subprocess.Popen[bytes] | None" = None
    used_at = 0.0

    def ask(self, job: str, data: bytes, seconds: float, may_repeat: bool = True) -> Any:
        process = self._running()
        assert process.stdin
        assert process.stdout
        with suppress(OSError):
            process.stdin.writelines([f"{job} {seconds} {len(data)}\n".encode(), data])
            process.stdin.flush()
        if (answer := process.stdout.readline()).endswith(b"\n"):
            self.used_at = time.monotonic()
            return json.loads(answer)
        ended_by = -process.wait()
        if sys.platform != "win32" and ended_by == signal.SIGPROF:
            raise Unreadable("reading it takes too long")
        if ended_by > 0 and may_repeat:  # by a signal, as at a shutdown: no fault of the document's
            return self.ask(job, data, seconds, may_repeat=False)
        raise Unreadable("it is damaged, protected by a password, or too complex")

    def _running(self) -> "subprocess.Popen[bytes]":
        if self.process and time.monotonic() - self.used_at > REUSED_WITHIN:
            with suppress(OSError), self.process:
                self.process.kill()
            self.process = None
        self.used_at = -REUSED_WITHIN  # until it has answered
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-m", documents.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PYTHONPATH": os.pathsep.join(sys.path), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")},
        )
        return self.process


_readers: queue.LifoQueue[_Reader] = queue.LifoQueue()
for _ in range(PROCESSES):
    _readers.put(_Reader())


def _ask(job: str, data: bytes, seconds: float) -> Any:
    reader = _readers.get()
    try:
        return reader.ask(job, data, seconds)
    finally:
        _readers.put(reader)


def document_text(kind: str, data: bytes) -> Readable:
    return Readable(*_ask(kind, data, SECONDS))


def html_text(html: str) -> Readable:
    return Readable(*_ask("html", html.encode(), min(SECONDS_FOR_HTML + len(html) / HTML_PER_SECOND, SECONDS)))


def is_quick_to_parse(html: str) -> bool:
    """For HTML that is cleaned in this process. Parsing is quadratic in nesting, and may copy a tag many times."""
    with suppress(Unreadable):
        is_small = len(html) <= 150_000 and html.count("<") - html.count("</") <= 1500
        return is_small and _ask("parsed_length", html.encode(), SECONDS_FOR_HTML) <= 300_000
    return False
