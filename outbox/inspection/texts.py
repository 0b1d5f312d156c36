"""Warnings about what an action says. They repeat as little of it as they can, and never a secret."""

import html
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext_lazy as _

from outbox import invisible
from outbox.reads import in_ascii
from outbox.warnings import Finding, Outgoing, WarningType

INVISIBLE = WarningType(
    code="invisible_characters",
    label=_("Invisible characters"),
    text=_("The text has invisible characters, or ones that change its direction, such as %(character)s."),
)
PADDING = WarningType(
    code="padding",
    label=_("Text far below"),
    text=_("There is more text after a run of blank lines. Read to the end."),
)
MISLEADING_LINK = WarningType(
    code="misleading_link",
    label=_("Misleading link"),
    text=_("A link that reads “%(label)s” leads to %(host)s."),
    grave=True,
)
COVERED_LINK = WarningType(
    code="covered_link",
    label=_("Hidden link target"),
    text=_("The link “%(label)s” does not show that it leads to %(host)s, where you know nobody."),
    mild=True,
)
KEY = WarningType(
    code="key",
    label=_("Key in the text"),
    text=_("The text has what looks like a private key or an access token. It begins with “%(start)s”."),
    grave=True,
)
PASSWORD = WarningType(
    code="password",
    label=_("Password in the text"),
    text=_("The text seems to give away a password or a code, after “%(start)s”."),
    grave=True,
)

MOST_LINKS_NAMED = 3
KEYS = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
    r"|\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|gh[pousr]_\w{30}|github_pat_\w{30}|glpat-[\w-]{20}"
    r"|xox[abprs]-[\w-]{20}|[sr]k_live_\w{16}|sk-(?=[\w-]{0,40}\d)[\w-]{32}|whsec_[\w+/]{24}"
    r"|eyJ[\w-]{10,200}\.eyJ[\w-]{10}|Bearer (?=[\w.-]{0,40}\d)[\w.-]{24})"
)
PASSWORD_WORDS = (
    r"pass(?:word|wort|phrase|code)|passwd|kennwort|api[ _-]?key|secret[ _-]?key|client[ _-]?secret|access[ _-]?token"
)
CODE_WORDS = (
    r"(?:security|verification|confirmation|recovery|login|sign-in|one-time|2fa) code"
    r"|(?:sicherheits|bestätigungs|einmal|anmelde)code|\b(?:pin|otp|tan)"
)
# "The password is wrong" gives nothing away, so after a verb the value must not be a plain word.
PASSWORDS = re.compile(
    rf"""(?P<word>{PASSWORD_WORDS})(?:["']?[ ]?[:=]\s{{0,3}}(?!https?:)\S{{6,100}}[ ]?$
        | (?:[ ](?:for|für)(?:[ ]\S{{1,40}}){{1,4}}?)?(?:["']?[ ]?[:=]|[ ](?:is|ist|lautet):?)\s{{1,3}}
          (?!https?:)(?=\S{{0,60}}[\d#$%&*+@_])\S{{6}})
      | (?P<code>{CODE_WORDS.replace(" ", "[ ]")})(?:[ ](?:is|ist|lautet))?:?\s{{1,3}}\d[\d -]{{2,8}}\d\b""",
    re.VERBOSE | re.MULTILINE,
)
PASSWORD_IN_URL = re.compile(r"://[^\s:/@]{1,64}:(?=[^\s/@]{3,100}@)")
LINKS = re.compile(
    r"""<a\s[^<>]{0,200}?href=["']?(?P<href>[^"'\s<>]++)[^<>]*+>(?P<inner>(?:[^<]++|<(?!/?a[\s>]))*+)
      | \[(?P<label>[^\[\]]*+)\]\(<?(?P<target>https?://[^\s<>()\[\]]++)""",
    re.VERBOSE | re.IGNORECASE,
)
NAMED_HOST = re.compile(r"(?<![\w.-])(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}(?![\w@-])")
FILE_ENDINGS = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".pptx", ".txt", ".csv", ".png", ".jpg", ".html")


def check(outgoing: Outgoing, knows_domain: Callable[[str], bool]) -> Iterator[Finding]:
    if character := invisible.first(outgoing.text):
        yield INVISIBLE.found(character=character)
    if "\n" * 8 in "\n".join(line.strip() for line in outgoing.text.strip().split("\n")):
        yield PADDING.found()
    yield from _secrets(invisible.strip(f"{outgoing.text}\n{outgoing.passed_on}"))
    markup = outgoing.text if outgoing.markup is None else outgoing.markup
    links = sorted(_link_warnings(markup, knows_domain), key=lambda finding: finding.warning.mild)
    yield from islice(links, MOST_LINKS_NAMED)


def flattened(value: Any, name: str = "") -> str:
    """The strings in JSON values, each on a line after its name."""
    if isinstance(value, dict):
        return "\n".join(filter(None, (flattened(each, str(key)) for key, each in value.items())))
    if isinstance(value, list):
        return "\n".join(filter(None, (flattened(each, name) for each in value)))
    return f"{name}: {value}" if value and isinstance(value, str) else ""


def _secrets(text: str) -> Iterator[Finding]:
    if key := KEYS.search(text):
        yield KEY.found(start=key[0][:10] if key[0].startswith("-") else key[0][:4])
    elif password := PASSWORDS.search(text.lower()):
        yield PASSWORD.found(start=password["word"] or password["code"])
    elif login := PASSWORD_IN_URL.search(text):
        yield PASSWORD.found(start=login[0])


def _link_warnings(markup: str, knows_domain: Callable[[str], bool]) -> Iterator[Finding]:
    for link in LINKS.finditer(markup):
        label = html.unescape(re.sub(r"<[^<>]*>", "", link["inner"] or link["label"] or "")).strip()
        if not (host := _host(html.unescape(link["href"] or link["target"]))):
            continue
        named = [in_ascii(name).removeprefix("www.") for name in NAMED_HOST.findall(label[:300])]
        claimed = next((name for name in named if not name.endswith(FILE_ENDINGS)), "")
        if claimed and not f".{host}".endswith(f".{claimed}"):
            yield MISLEADING_LINK.found(label=label[:80], host=host)
        elif not claimed and not knows_domain(host):
            yield COVERED_LINK.found(label=label[:80], host=host)


def _host(target: str) -> str:
    try:
        # A browser reads a backslash as a slash.
        parts = urlsplit(target.replace("\\", "/"))
    except ValueError:
        return target[:80]
    return in_ascii(parts.path.rpartition("@")[2] if parts.scheme == "mailto" else parts.hostname or "")[:254]
