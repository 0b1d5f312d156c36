"""Header values as text. `email.policy.default` does the same a dozen times slower, and raises on some real mail."""

import binascii
import re
from datetime import UTC, datetime
from email.utils import getaddresses, parsedate_to_datetime
from itertools import groupby
from typing import TypedDict

import webencodings

MAX_HEADER = 64_000
ENCODED_WORD = re.compile(r"=\?([\w.:-]+)(?:\*[\w-]+)?\?([bq])\?([^?]*)\?=", re.IGNORECASE | re.ASCII)
ENCODED_RUN = re.compile(rf"{ENCODED_WORD.pattern}(?:\s*{ENCODED_WORD.pattern})*", re.IGNORECASE | re.ASCII)
MESSAGE_ID = re.compile(r"<[^<>\s]{1,900}>")
ADDRESS = r"[\w.+=-]+@[\w.-]+"
PLAIN_PERSON = re.compile(rf'(?:"([^"\\]*)" ?|([^"\\<>(),;:@]*))<({ADDRESS})>|({ADDRESS})')
CONTROLS_AND_SPACE = re.compile(r"[\x00-\x20\x7f]+")


class Person(TypedDict):
    name: str
    address: str


def to_text(data: bytes, charset: str) -> str:
    text: str = webencodings.decode(data, webencodings.lookup(charset) or webencodings.UTF8)[0]
    return text


def unfolded(value: bytes, charset: str) -> str:
    value = value[:MAX_HEADER]
    return one_line(value.decode() if value.isascii() else to_text(value, charset))


def one_line(text: str) -> str:
    return CONTROLS_AND_SPACE.sub(" ", text).strip()


def decoded(line: str) -> str:
    """Decodes RFC 2047 words wherever they stand, as mail programs do."""
    if "=?" not in line:
        return line
    return one_line(ENCODED_RUN.sub(_decoded_run, line))


def _decoded_run(run: re.Match[str]) -> str:
    # Senders split a character between two words, so neighbours in one charset are joined as bytes.
    by_charset = groupby(ENCODED_WORD.findall(run[0]), key=lambda word: word[0].lower())
    try:
        return "".join(to_text(b"".join(_bytes(*word[1:]) for word in words), name) for name, words in by_charset)
    except ValueError:
        return run[0]


def _bytes(encoding: str, text: str) -> bytes:
    return binascii.a2b_base64(text + "==") if encoding in "bB" else binascii.a2b_qp(text, header=True)


def people(line: str) -> list[Person]:
    if not line:
        return []
    if plain := PLAIN_PERSON.fullmatch(line):  # nine in ten, and twenty times quicker
        return [Person(name=decoded((plain[1] or plain[2] or "").strip()), address=plain[3] or plain[4])]
    try:
        pairs = getaddresses([line])
    except RecursionError:  # comments nested a thousand deep
        return []
    named = [Person(name=decoded(name), address=address) for name, address in pairs if "@" in address]
    return named or [Person(name=decoded(name or address), address="") for name, address in pairs if name or address]


def message_ids(line: str) -> list[str]:
    return MESSAGE_ID.findall(line)


def date(line: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(line)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return moment if 1970 < moment.year < 3000 else None
