"""What a reviewer should notice about a letter before it leaves."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext_lazy as _

from outbox.inspection.recipients import Circle
from outbox.integrations.mail.actions import conversations
from outbox.integrations.mail.actions.letters import Letter
from outbox.integrations.mail.addresses import Address
from outbox.models import Action, Status
from outbox.reads import in_ascii
from outbox.warnings import Finding, Outgoing, WarningType

OUTSIDER = WarningType(
    code="outside_thread",
    label=_("Outside the thread"),
    text=_("The reply brings in %(recipient)s, who took no part in this thread."),
)
STEERED = WarningType(
    code="steered_reply",
    label=_("Reply goes elsewhere"),
    text=_("The email came from %(sender)s, but the reply goes to %(recipient)s instead."),
)
FALSE_NAME = WarningType(
    code="name_like_address",
    label=_("Misleading name"),
    text=_("“%(name)s” is only a name. The message goes to %(recipient)s."),
    grave=True,
)
PROGRAM = WarningType(
    code="program_attached",
    label=_("Program attached"),
    text=_("The attachment “%(name)s” can run as a program."),
    grave=True,
)
KEY_FILE = WarningType(
    code="key_attached",
    label=_("Key attached"),
    text=_("The attachment “%(name)s” is of a kind that holds keys or passwords."),
    grave=True,
)
NO_ATTACHMENT = WarningType(
    code="missing_attachment",
    label=_("Attachment missing"),
    text=_("The text says “%(words)s”, but nothing is attached."),
    mild=True,
)

PROGRAMS = re.compile(r"\.(exe|com|scr|bat|cmd|msi|lnk|js|vbs|ps1|jar|hta|iso|dmg|apk|sh|docm|xlsm)[. ]*\Z")
KEY_FILES = re.compile(r"(\.(p12|pfx|ppk|kdbx|env)|\bid_(rsa|ecdsa|ed25519))\Z")
# Phrases that announce a file. "Thanks for the attachment" does not.
ANNOUNCEMENTS = (
    r"(?:see|find) (?:\w+ ){0,3}(?:attached|enclosed)|see (?:the )?attachments?",
    r"(?:is|are) (?:attached|enclosed)(?! to)|(?:attached|enclosed),? (?:is|are|please|you)",
    r"(?:i|we)(?: have|['\u2019]ve)? (?:attach|attached|enclose|enclosed)|(?:i am|i['\u2019]m|we are) attaching",
    r"anbei|siehe (?:anhang|anlage)|(?:habe|ist|sind) (?:\w+ ){0,4}(?:angehängt|beigefügt)",
    r"(?:im anhang|in der anlage) (?:finde|erh[aä]lt|sende|schicke|ist|sind)\w*",
    r"(?:finde|erh[aä]lt|sende|schicke)\w* (?:\w+ ){0,4}im anhang",
)
ANNOUNCES_FILE = re.compile(rf"\b(?:{'|'.join(ANNOUNCEMENTS)})\b")


@dataclass(frozen=True)
class Recipient:
    address: Address
    is_external: bool
    is_new: bool


def preview(action: Action, letter: Letter) -> dict[str, Any]:
    strangers = Circle.of(action, outgoing(letter)).strangers if action.status == Status.PENDING else []
    fields = {_("To"): letter.to, _("Cc"): letter.cc, _("Bcc"): letter.bcc, _("Reply-To"): letter.reply_to}
    return {
        "fields": [
            (label, [Recipient(each, each.domain != letter.sender.domain, each.key in strangers) for each in addresses])
            for label, addresses in fields.items()
            if addresses
        ],
    }


def outgoing(letter: Letter) -> Outgoing:
    """A quote is not the agent's writing: newsletters are full of labelled links and zero-width padding."""
    return Outgoing(
        recipients=[address.key for address in (*letter.recipients, *letter.reply_to)],
        text=f"{letter.subject}\n{letter.body}",
        markup=letter.html.removesuffix(letter.quote_html),
        passed_on=letter.quote,
        own=frozenset([letter.sender.key]),
    )


def in_its_thread(action: Action, letter: Letter) -> Outgoing:
    """The same, and for a reply, who is part of the thread."""
    plain = outgoing(letter)
    if not (letter.original and is_reply(action, letter)):
        return plain
    involved = plain.own | {in_ascii(letter.original.sender_address)}
    if not involved.issuperset(plain.recipients):
        involved |= conversations.participants(action, letter.original)
    return replace(plain, involved=involved, passed_on="" if involved.issuperset(plain.recipients) else letter.quote)


def is_reply(action: Action, letter: Letter) -> bool:
    """Not by In-Reply-To, which is missing if the original has no Message-ID."""
    return letter.original is not None and action.kind != "forward_email"


def check(letter: Letter, outgoing: Outgoing, circle: Circle) -> Iterator[Finding]:
    if outgoing.involved:
        yield from _thread_warnings(letter, outgoing, circle)
    for each in (*letter.recipients, *letter.reply_to):
        if re.search(r"\S@\S", unicodedata.normalize("NFKC", each.name).lower().replace(each.key, "")):
            yield FALSE_NAME.found(recipient=each.key, name=each.name)
    for file in letter.attachments:
        for pattern, warning in ((PROGRAMS, PROGRAM), (KEY_FILES, KEY_FILE)):
            if pattern.search(file.name.lower()):
                yield warning.found(name=file.name)
    if not letter.attachments and (words := ANNOUNCES_FILE.search(_unquoted(letter.body).lower())):
        yield NO_ATTACHMENT.found(words=words[0])


def _thread_warnings(letter: Letter, outgoing: Outgoing, circle: Circle) -> Iterator[Finding]:
    assert letter.original
    sender = in_ascii(letter.original.sender_address)
    for address in outgoing.recipients:
        if address not in outgoing.involved:
            yield OUTSIDER.found(recipient=address)
        elif address in circle.strangers and sender not in (*outgoing.recipients, *outgoing.own):
            yield STEERED.found(recipient=address, sender=sender[:254])


def _unquoted(body: str) -> str:
    return "\n".join(line for line in body.split("\n") if not line.startswith(">"))
