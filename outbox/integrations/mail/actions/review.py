"""What a reviewer should notice about a letter before it leaves."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from outbox import invisible
from outbox.integrations.mail.actions import markup
from outbox.integrations.mail.actions.letters import Letter
from outbox.integrations.mail.actions.references import mail_account
from outbox.integrations.mail.addresses import Address
from outbox.integrations.mail.index import contacts
from outbox.models import Action, Status

PROGRAM = re.compile(
    r"\.(exe|com|scr|bat|cmd|msi|lnk|js|vbs|ps1|jar|hta|iso|dmg|apk|sh|docm|xlsm)[. ]*\Z", re.IGNORECASE
)
MIXED_WITH_LATIN = {"CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL", "IDEOGRAPHIC"}
LOOK_ALIKES = (("rn", "m"), ("vv", "w"), ("0", "o"), ("1", "l"), ("i", "l"))


@dataclass(frozen=True)
class Recipient:
    address: Address
    is_external: bool
    is_new: bool


def preview(action: Action, letter: Letter) -> dict[str, Any]:
    is_pending = action.status == Status.PENDING
    strangers, domains = _acquaintance(action, letter) if is_pending else (set(), set())
    fields = {_("To"): letter.to, _("Cc"): letter.cc, _("Bcc"): letter.bcc, _("Reply-To"): letter.reply_to}
    return {
        "fields": [
            (label, [Recipient(each, each.domain != letter.sender.domain, each.key in strangers) for each in addresses])
            for label, addresses in fields.items()
            if addresses
        ],
        "html": letter.html and markup.for_review(letter.html),
        "warnings": list(dict.fromkeys(_warnings(letter, domains))) if is_pending else [],
    }


def _acquaintance(action: Action, letter: Letter) -> tuple[set[str], set[str]]:
    """The recipients whom the account has never written to, and the domains that it knows."""
    domains = {letter.sender.domain}
    if action.account is None or "imap" not in action.account.features:
        return set(), domains
    account, keys = mail_account(action.account), {recipient.key for recipient in letter.recipients}
    strangers = keys - set(contacts.written_to(account, list(keys))) - {letter.sender.key}
    return strangers, domains | contacts.written_domains(account)


def _warnings(letter: Letter, known_domains: Collection[str]) -> Iterator[str]:
    for recipient in [*letter.recipients, *letter.reply_to]:
        yield from _address_warnings(recipient, known_domains)
    if letter.original and letter.in_reply_to and _goes_elsewhere(letter.to, letter.original.sender_address, letter):
        yield _("The email came from %(sender)s, but the reply is not addressed there.") % {
            "sender": letter.original.sender_address
        }
    for file in letter.attachments:
        if PROGRAM.search(file.name):
            yield _("The attachment “%(name)s” can run as a program.") % {"name": file.name}
    if invisible.first(f"{letter.subject}\n{letter.text}\n{letter.html}"):
        yield _("The text has invisible characters. They are marked below.")
    if _has_padding(letter.text):
        yield _("There is more text after a run of blank lines. Read to the end.")
    if letter.send_at and letter.send_at < timezone.now():
        yield _("Its time has passed, so it leaves as soon as you confirm.")


def _goes_elsewhere(to: Sequence[Address], sender: str, letter: Letter) -> bool:
    return sender.lower() not in {address.key for address in [*to, letter.sender]}


def _has_padding(text: str) -> bool:
    return "\n" * 8 in "\n".join(line.strip() for line in text.rstrip().split("\n"))


def _address_warnings(recipient: Address, known_domains: Collection[str]) -> Iterator[str]:
    facts = {"address": recipient.address, "name": recipient.name}
    if re.search(r"\S@\S", unicodedata.normalize("NFKC", recipient.name).lower().replace(recipient.key, "")):
        yield _("“%(name)s” is only a name. The message goes to %(address)s.") % facts
    if recipient.domain in known_domains:
        return
    if _mixes_scripts(recipient.readable_domain):
        yield _("The domain of %(address)s mixes alphabets, as imitations do.") % facts
    elif twin := _look_alike(recipient.readable_domain, known_domains):
        yield _("%(address)s is not at %(known)s, though it looks much like it.") % (facts | {"known": twin})


def _mixes_scripts(domain: str) -> bool:
    scripts = {unicodedata.name(letter, "?").split()[0] for letter in domain if letter.isalpha()}
    return len(scripts - MIXED_WITH_LATIN) > 1


def _look_alike(domain: str, known_domains: Collection[str]) -> str | None:
    by_outline = {_outline(known): known for known in known_domains}
    close = difflib.get_close_matches(_outline(domain), by_outline, n=1, cutoff=0.88)
    return by_outline[close[0]] if close else None


def _outline(domain: str) -> str:
    for shape, like in LOOK_ALIKES:
        domain = domain.replace(shape, like)
    return domain
