"""One IMAP connection: opened through the guard, and aware of what it has selected."""

import imaplib
import re
import selectors
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from imapclient import IMAPClient, SocketTimeout, imap_utf7
from imapclient.exceptions import IMAPClientError, ProtocolError
from imapclient.imapclient import seq_to_parenstr
from imapclient.response_parser import parse_response
from more_itertools import sliced

from ironbrain.network import guard
from ironbrain.network.endpoints import Endpoint

LOGIN_TIMEOUT = 20.0
MAX_LITERAL = 200_000_000
imaplib._MAXLINE = 20_000_000  # type: ignore[attr-defined]  # the default fits a SEARCH answer of 140,000 UIDs

PIPELINE_DEPTH = 200  # neither side reads while it writes, so a batch has to fit the socket's buffers
# A folder's name may hold a "[" without being quoted. IMAPClient would look for its partner, and give up on all.
BARE_BRACKET = {"LIST": re.compile(rb'(?<= )[^\s"[]*\[[^\s"]*$'), "STATUS": re.compile(rb'^[^\s"[]*\[[^\s"]*')}
# What is read as numbers. None but a MODSEQ is too long for the database.
NUMBERS = {
    **dict.fromkeys(["EXISTS", "RECENT", "UIDNEXT", "UIDVALIDITY"], re.compile(rb" *-?\d{1,18} *")),
    "HIGHESTMODSEQ": re.compile(rb" *\d{1,20} *"),
    "SEARCH": re.compile(rb" *+(?:\d{1,18}+(?!\d) *+)*+(?:\(.*)?"),
    "STATUS": re.compile(rb".*\( *(?:[A-Za-z-]+ \d{1,18} *|HIGHESTMODSEQ \d{19,20} *)*\) *|"),
}
LIST_COMMAND = b'LIST "" "*"'

_parse_list = lru_cache(maxsize=32)(parse_response)  # each read lists the folders, which seldom change


@contextmanager
def well_formed(response: str) -> Iterator[None]:
    """For reading what IMAPClient has parsed, which has whatever shape the server gave it."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise ProtocolError(f"its {response} response cannot be read") from error


@dataclass
class Selection:
    """A folder, from the moment it was selected on one connection."""

    name: str
    readonly: bool
    uidvalidity: int
    response: dict[bytes, Any]
    # Set whenever the server announces a change, to whichever command; whoever catches up clears it first.
    changed: bool = True
    notes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Listing:
    """What LIST answered: flags, separator and name of each folder."""

    entries: list[tuple[frozenset[str], str, str]]
    at: float


class Replies(NamedTuple):
    ok: list[bool]
    untagged: dict[str, list[Any]]
    """By name, for all commands together: a server may work on several at once (RFC 3501, 5.5)."""


class Protocol(imaplib.IMAP4):
    selection: Selection | None = None
    asked_for_flags = False

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        super().__init__(endpoint.host, endpoint.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self.endpoint.open()

    def read(self, size: int) -> bytes:
        if size > MAX_LITERAL:
            raise self.abort(f"a literal of {size} bytes")
        return super().read(size)

    def _command(self, name: str, *args: Any) -> Any:
        self.asked_for_flags = args[:1] == ("FETCH",) and "FLAGS" in str(args[2:])
        return super()._command(name, *args)  # type: ignore[misc]

    def _append_untagged(self, typ: str, dat: Any) -> None:
        if typ in NUMBERS and not isinstance(dat, tuple) and not NUMBERS[typ].fullmatch(dat or b""):
            raise self.abort(f"an unreadable {typ} response")
        if self.selection and self._announces_change(typ, dat[0] if isinstance(dat, tuple) else dat):
            self.selection.changed = True
        if typ in BARE_BRACKET and isinstance(dat, bytes):
            dat = BARE_BRACKET[typ].sub(rb'"\g<0>"', dat)
        super()._append_untagged(typ, dat)  # type: ignore[misc]

    def _announces_change(self, typ: str, line: bytes) -> bool:
        if typ == "FETCH":
            return not self.asked_for_flags and b"FLAGS (" in line
        return typ in ("EXISTS", "EXPUNGE", "VANISHED")


class Client(IMAPClient):  # type: ignore[misc]  # IMAPClient ships no types
    _imap: Protocol

    def __init__(self, endpoint: Endpoint, spellings: dict[str, bytes]) -> None:
        self.endpoint = endpoint
        self.spellings = spellings
        self.listing: Listing | None = None
        timeout = SocketTimeout(guard.CONNECT_TIMEOUT, LOGIN_TIMEOUT)
        super().__init__(endpoint.host, endpoint.port, ssl=not endpoint.starttls, timeout=timeout)
        self.normalise_times = False
        self._imap.debug = 0  # IMAPClient would log every line, logins and mail included

    def _create_IMAP4(self) -> Protocol:
        return Protocol(self.endpoint)

    @property
    def protocol(self) -> Protocol:
        return self._imap

    @property
    def selection(self) -> Selection | None:
        return self._imap.selection

    def select(self, name: str, readonly: bool = True, fresh: bool = False) -> Selection:
        """Selects the folder, unless it already is selected in that way."""
        if fresh or not self.selection or (self.selection.name, self.selection.readonly) != (name, readonly):
            self.select_folder(name, readonly)
        assert self.selection
        return self.selection

    def select_folder(self, folder: str, readonly: bool = False) -> dict[bytes, Any]:
        self._imap.selection = None  # a refused SELECT leaves nothing selected (RFC 3501, 6.3.1)
        try:
            response: dict[bytes, Any] = super().select_folder(folder, readonly)
        except imaplib.IMAP4.readonly as error:  # imaplib counts this as a broken connection
            self._imap.untagged_responses.clear()
            raise IMAPClientError(f"{folder} is read-only") from error
        self._note_selection(folder, readonly, response)
        return response

    def _note_selection(self, name: str, readonly: bool, response: dict[bytes, Any]) -> None:
        self._imap.selection = Selection(name, readonly, response.get(b"UIDVALIDITY", 0), response)

    def create_folder(self, folder: str) -> Any:
        self.listing = None
        return super().create_folder(folder)

    def append(self, folder: str, message: bytes, flags: Iterable[bytes | str] = ()) -> bytes:
        """Stores a message with CRLF line ends, and returns the text of the OK. imaplib would copy it many times."""
        flag_list = seq_to_parenstr(flags)
        if self.has_capability("LITERAL+"):  # RFC 7888: no round trip for the go-ahead
            tag = self._imap._new_tag()
            self._imap.send(b"%s APPEND %s %s {%d+}\r\n" % (tag, self.quoted(folder), flag_list.encode(), len(message)))
            self._imap.send(message)
            self._imap.send(b"\r\n")
            status, text = self._imap._command_complete("APPEND", tag)
        else:
            self._imap.literal = message  # type: ignore[assignment]
            status, text = self._imap._simple_command("APPEND", self.quoted(folder), flag_list)
        self._checkok("append", status, text)
        return bytes(text[0])

    def poll(self) -> bool:
        """Asks for news, in one round trip. True if the selected folder has changes that nobody caught up with."""
        self._command_and_check("noop")
        return bool(self.selection and self.selection.changed)

    def pipeline(self, commands: list[bytes], examine: str | None = None) -> Replies:
        """Sends ASCII commands in one go, after an EXAMINE if a folder is named. Only that one's refusal raises."""
        self.tidy()
        self._imap.asked_for_flags = any(line.startswith(b"UID FETCH") and b"FLAGS" in line for line in commands)
        if examine is None:
            return Replies(list(self._exchange(commands)), self._take_untagged())
        self._imap.selection, self._imap.is_readonly = None, True
        outcomes = self._exchange([b"EXAMINE " + self.quoted(examine), *commands])
        self._imap.state = "SELECTED" if next(outcomes) else "AUTH"
        if self._imap.state == "SELECTED":
            self._note_selection(examine, True, self._process_select_response(self._take_untagged()))
        replies = Replies(list(outcomes), self._take_untagged())
        if not self.selection:
            raise IMAPClientError(f"{examine} could not be opened")
        return replies

    def _exchange(self, commands: list[bytes]) -> Iterator[bool]:
        for batch in sliced(commands, PIPELINE_DEPTH):
            tagged = {self._imap._new_tag(): command for command in batch}
            self._imap.send(b"".join(b"%s %s\r\n" % line for line in tagged.items()))
            for tag in tagged:
                yield self._imap._get_tagged_response(tag)[0] == "OK"

    def _take_untagged(self) -> dict[str, list[Any]]:
        untagged, self._imap.untagged_responses = self._imap.untagged_responses, {}
        return untagged

    def listed(self, max_age: float = 0) -> Listing:
        if self.listing and time.monotonic() - self.listing.at < max_age:
            return self.listing
        return self.note_listing(self.pipeline([LIST_COMMAND]))

    def note_listing(self, replies: Replies) -> Listing:
        """Takes the answers to a pipeline that had LIST_COMMAND in it."""
        if "LIST" not in replies.untagged:
            raise IMAPClientError("the folders could not be listed")
        # imaplib leaves an empty item after each name that came as a literal.
        with well_formed("LIST"):
            words = _parse_list(tuple(item for item in replies.untagged["LIST"] if item))
            entries = [
                (frozenset(flag.decode().lower() for flag in flags), (mark or b"").decode(), self.folder_name(name))
                for flags, mark, name in zip(words[::3], words[1::3], words[2::3], strict=True)
            ]
        if any(len(mark) > 1 or "\0" in mark + name for _flags, mark, name in entries):  # RFC 9051, 9: mailbox-list
            raise ProtocolError("its LIST response cannot be read")
        self.listing = Listing(entries, time.monotonic())
        return self.listing

    def folder_name(self, raw: bytes | int | None) -> str:
        """Some servers list `R&D` or UTF-8 as it is. Such a name has to go back the way it came."""
        if not isinstance(raw, bytes):  # the parser reads 2026 as a number, and NIL as nothing
            return "NIL" if raw is None else str(raw)
        with suppress(UnicodeError):
            name: str = imap_utf7.decode(raw)
            if imap_utf7.encode(name) == raw:
                return name
        name = raw.decode(errors="replace")
        if name.isprintable():
            self.spellings[name] = raw
        return name

    def quoted(self, name: str) -> bytes:
        """A folder's name as it stands in a command."""
        return b'"%s"' % re.sub(rb'(["\\])', rb"\\\1", self.spellings.get(name) or imap_utf7.encode(name))

    def _normalise_folder(self, folder_name: str) -> bytes:
        return self.quoted(folder_name)

    @property
    def is_broken(self) -> bool:
        """A command was left without its answer, which would now be taken for the next one's."""
        return None in self._imap.tagged_commands.values() or "BYE" in self._imap.untagged_responses

    def has_unread_input(self) -> bool:
        """Between commands, input is news, a goodbye or the end of the connection."""
        with selectors.DefaultSelector() as selector:
            selector.register(self.socket(), selectors.EVENT_READ)
            return bool(selector.select(0))

    def tidy(self) -> None:
        """imaplib hoards responses that nobody took, and would hand them to the next command as its own."""
        self._imap.untagged_responses.clear()

    def drop(self) -> None:
        with suppress(OSError):
            self._imap.shutdown()
