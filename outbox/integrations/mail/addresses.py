"""Email addresses as people type them, read into one form that is safe in a header and in an SMTP command."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import idna
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ironbrain.catalog.errors import Refusal
from outbox import invisible
from outbox.text import one_line, shorten

MAX_RECIPIENTS = 100
MAX_NAME_LENGTH = 200
MAX_TYPED_LENGTH = 50_000
EXAMPLE = gettext_lazy("Write name@example.org or Name <name@example.org>, with commas between several.")

TOKEN = re.compile(
    r"""(?P<quoted>"(?:[^"\\]|\\.)*")
      | <(?P<bracketed>[^<>]*)> | \[mailto:(?P<outlook>[^\[\]]*)\]
      | (?P<comment>\([^()]*\))
      | (?P<comma>[,，、]) | (?P<semicolon>[;；]) | (?P<space>\s+)
      | (?P<word>[^\s"<>,，、;；]+)
      | (?P<stray>.)""",
    re.VERBOSE | re.IGNORECASE,
)
# RFC 5322's dot-atom without % and !, which some servers read as a route to another domain.
LOCAL_PART = re.compile(r"[\w#$&'*+/=?^`{|}~-]+(\.[\w#$&'*+/=?^`{|}~-]+)*", re.ASCII)


@dataclass(frozen=True)
class Address:
    name: str
    address: str  # ASCII, with the domain in lower case and punycode

    def __str__(self) -> str:
        """A form that `parse_addresses` reads back unchanged."""
        if not self.name:
            return self.address
        name = self.name if re.fullmatch(r"\w[\w .-]*", self.name) else quoted(self.name)
        return f"{name} <{self.address}>"

    @property
    def key(self) -> str:
        return self.address.lower()

    @property
    def domain(self) -> str:
        return self.address.rpartition("@")[2]

    @property
    def readable_domain(self) -> str:
        return idna.decode(self.domain)


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def parse_addresses(typed: str | Iterable[str]) -> list[Address]:
    """Reads one or more strings, each with any number of addresses. Repeats are dropped."""
    strings = [typed] if isinstance(typed, str) else list(typed)
    if sum(map(len, strings)) > MAX_TYPED_LENGTH:
        raise Refusal(
            "too_large",
            _("A list of addresses takes at most %(limit)s characters.") % {"limit": f"{MAX_TYPED_LENGTH:,}"},
            EXAMPLE,
        )
    return distinct(address for string in strings for address in _read(string.strip()))


def parse_address(typed: str) -> Address:
    addresses = parse_addresses(typed)
    if len(addresses) != 1:
        values = {"typed": _shown(typed), "count": len(addresses)}
        raise _invalid(_("Expected one email address, but %(typed)s holds %(count)d.") % values)
    return addresses[0]


def from_header(name: str, address: str) -> Address:
    """An address from mail we received. Its sender chose the name, so that is cleaned instead of refused."""
    _refuse_invisible(address)
    return _named(one_line(name)[:MAX_NAME_LENGTH], address)


def distinct(addresses: Iterable[Address], *, without: Iterable[Address] = ()) -> list[Address]:
    skipped = {address.key for address in without}
    found: dict[str, Address] = {}
    for address in addresses:
        if address.key not in skipped:
            found.setdefault(address.key, address)
    return list(found.values())


def _read(typed: str) -> Iterator[Address]:
    """A comma ends an entry only after an address, so that `Müller, Jörg <j@example.org>` is one."""
    _refuse_invisible(typed)
    entry: list[re.Match[str]] = []
    has_address = False
    for token in TOKEN.finditer(typed):
        kind = token.lastgroup
        if kind == "stray":
            raise _invalid(
                _("%(typed)s has a %(mark)s without its partner.") % {"typed": _shown(typed), "mark": token[0]}
            )
        if kind in ("bracketed", "outlook"):
            yield _named(_name(entry), token[kind])
        elif kind == "semicolon" or (kind == "comma" and (has_address or not entry)):
            yield from _bare(entry)
        else:
            if entry or kind != "space":
                entry.append(token)
            has_address = has_address or (kind == "word" and "@" in token[0])
            continue
        entry, has_address = [], False
    yield from _bare(entry)


def _name(tokens: list[re.Match[str]]) -> str:
    parts = [re.sub(r"\\(.)", r"\1", t[0][1:-1]) if t.lastgroup == "quoted" else t[0] for t in tokens]
    name = " ".join("".join(parts).split())
    if " " in name and any(t.lastgroup == "word" and re.search(r".@.", t[0]) for t in tokens):
        raise _invalid(
            _("%s could be a name or another address. Add a comma, or put the name in quotes.") % _shown(name)
        )
    return name


def _bare(tokens: list[re.Match[str]]) -> Iterator[Address]:
    """Addresses without angle brackets: `a@example.org b@example.org`, or `a@example.org (Name)`."""
    words = [token[0].strip('"') for token in tokens if token.lastgroup in ("word", "quoted")]
    comments = [token[0][1:-1] for token in tokens if token.lastgroup == "comment"]
    if not all("@" in word for word in words) or (not words and any("@" in comment for comment in comments)):
        raise _invalid(_("%s is not an email address.") % _shown("".join(token[0] for token in tokens).strip()))
    for word in words:
        yield _named(" ".join(" ".join(comments).split()) if len(words) == 1 else "", word)


def _named(name: str, typed: str) -> Address:
    if len(name) > MAX_NAME_LENGTH:
        values = {"name": _shown(name), "most": MAX_NAME_LENGTH}
        raise _invalid(_("The name %(name)s is longer than %(most)d characters.") % values)
    address = _normalise(typed)
    return Address("" if name.strip("'").lower() == address.lower() else name, address)


def _normalise(typed: str) -> str:
    bare = re.sub(r"(?i)^mailto:", "", typed.strip())
    if bare.startswith("'") and bare.endswith("'"):  # as Outlook copies it
        bare = bare[1:-1]
    local, _at, domain = bare.rpartition("@")
    if not local.isascii():
        raise _invalid(_("%s has characters outside ASCII before the @, which is not supported.") % _shown(typed))
    # Mail programs decode "=?…?=" even in an address, and would show another one.
    if not LOCAL_PART.fullmatch(local) or "=?" in local:
        raise _invalid(_("%s is not an email address.") % _shown(typed))
    address = f"{local}@{_ascii_domain(domain.removesuffix('.'), typed)}"
    if len(address) > 254:  # RFC 5321, 4.5.3.1.3
        raise _invalid(_("%s is longer than the 254 characters an address may have.") % _shown(typed))
    return address


def _ascii_domain(domain: str, typed: str) -> str:
    try:
        labels = idna.encode(domain, uts46=True).decode().split(".")
    except UnicodeError:
        labels = []
    if len(labels) < 2 or not labels[-1] or labels[-1].isdigit():
        raise _invalid(_("%s needs a complete domain after the @, such as example.org.") % _shown(typed))
    return ".".join(labels)


def _refuse_invisible(typed: str) -> None:
    if "\n" in typed or "\r" in typed:
        raise _invalid(_("%s contains a line break.") % _shown(typed))
    if character := invisible.first(typed):
        values = {"typed": _shown(typed), "character": character}
        raise _invalid(_("%(typed)s contains the invisible character %(character)s.") % values)


def _shown(typed: str) -> str:
    return repr(shorten(typed, 81))


def _invalid(message: str) -> Refusal:
    return Refusal("invalid_arguments", message, EXAMPLE)
