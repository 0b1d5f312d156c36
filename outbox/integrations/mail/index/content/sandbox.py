"""Runs the parsers that a crafted file can stall in a process of their own, with limits on time and memory."""

import json
import os
import subprocess
import sys
import threading

from . import documents, markup
from .markup import Readable

SECONDS = 15
# HTML parsing is quadratic in nesting and in attributes. Below these sizes the worst case is about a second.
SAFE_HTML_LENGTH = 150_000
SAFE_HTML_TAGS = 1500

_places = threading.BoundedSemaphore(2)


class Unreadable(Exception):
    pass


def is_quick_to_parse(html: str) -> bool:
    return len(html) <= SAFE_HTML_LENGTH and html.count("<") - html.count("</") <= SAFE_HTML_TAGS


def html_text(html: str) -> Readable:
    return markup.to_text(html) if is_quick_to_parse(html) else document_text("html", html.encode())


def document_text(kind: str, data: bytes) -> Readable:
    command = [sys.executable, "-m", documents.__name__, kind]
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    try:
        with _places:
            done = subprocess.run(
                command, input=data, capture_output=True, timeout=SECONDS, check=True, env=environment
            )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"reading it takes more than {SECONDS} seconds") from None
    except subprocess.CalledProcessError:
        raise Unreadable("it is damaged, protected by a password, or too complex") from None
    return Readable(*json.loads(done.stdout))
