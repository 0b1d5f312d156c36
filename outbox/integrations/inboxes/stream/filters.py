"""Which mail starts no agent."""

import re
from collections.abc import Iterable
from email.utils import getaddresses
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.actions.letters import ACTION_IN_MESSAGE_ID
from outbox.integrations.mail.index.content import headers
from outbox.integrations.mail.index.content.mime import Part
from outbox.integrations.mail.models import Identity, MailAccount
from outbox.models import Action, Decision
from outbox.reads import in_ascii

from ..models import Email, Inbox

PATTERN = re.compile(r"(?:([^\s@<>]*)@)?((?:[\w-]+\.)*[\w-]+)")
RECIPIENT_FIELDS = ("to", "cc", "bcc", "delivered-to", "x-original-to", "envelope-to")
AUTO_REPLY_FIELDS = ("x-autoreply", "x-autorespond")
MOST_UNASKED_IN_THREAD = 3


def read_patterns(typed: Iterable[str]) -> list[str]:
    """Addresses and @domains in their one spelling. With a leading ! a pattern keeps mail out."""
    entries = [entry.strip() for line in typed for entry in re.findall(r'(?:"[^"]*"|[^,;\n])+', line)]
    words = [word for entry in entries for word in ([entry] if "<" in entry else re.findall(r"!?\s*[^\s!]+", entry))]
    return sorted({_pattern(word.strip()) for word in words})


def _pattern(word: str) -> str:
    sign, text = ("!", word[1:].strip()) if word.startswith("!") else ("", word)
    address = getaddresses([text])[0][1] if "<" in text else text
    match = PATTERN.fullmatch(address.lower().removeprefix("mailto:").removeprefix("*"))
    if not match or "*" in (match[1] or "") or ("@" not in address and "." not in address):
        message = _("“%(text)s” is neither an email address nor a domain.") % {"text": word[:100]}
        raise Refusal("invalid_arguments", message, _("Write anna@example.org or @example.org."))
    return sign + in_ascii(f"{match[1] or ''}@{match[2]}")


def _admits(patterns: list[str], addresses: set[str]) -> bool:
    names = addresses | {"@" + address.rpartition("@")[2] for address in addresses}
    wanted = {pattern for pattern in patterns if not pattern.startswith("!")}
    return not any(f"!{name}" in patterns for name in names) and (not wanted or not wanted.isdisjoint(names))


def _addresses(header: Part, *fields: str) -> set[str]:
    people = (person for field in fields for person in headers.people(header.line(field)))
    return {in_ascii(person["address"]) for person in people if person["address"]}


class Sieve:
    def __init__(self, inbox: Inbox) -> None:
        self.inbox = inbox

    @cached_property
    def own_addresses(self) -> set[str]:
        ids = [account.id for account in self.inbox.owner.accounts_of("mail")]
        accounts = MailAccount.objects.filter(id__in=ids).values_list("address", flat=True)
        identities = Identity.objects.filter(account__in=ids).values_list("address", flat=True)
        return set(map(in_ascii, [*accounts, *identities]))

    def sift(self, header: Part, **fields: str) -> Email:
        """The inbox's email for this message, not yet saved."""
        answered = self._our_actions(f"{header.line('in-reply-to')} {header.line('references')}")
        unasked = _sent_unasked(answered) if answered else 0
        objection = self._objection(header, unasked, answers_us=bool(answered))
        return Email(inbox=self.inbox, unasked=unasked, filtered_as=objection, **fields)

    def _objection(self, header: Part, unasked: int, *, answers_us: bool) -> str:
        senders = _addresses(header, "from")
        if senders & self.own_addresses or self._our_actions(header.line("message-id")):
            return Email.Filter.OWN
        if _is_automatic_reply(header, senders, answers_us=answers_us):
            return Email.Filter.AUTOMATIC
        if unasked >= MOST_UNASKED_IN_THREAD:
            return Email.Filter.LOOP
        if not _admits(self.inbox.senders, senders):
            return Email.Filter.SENDER
        return "" if _admits(self.inbox.recipients, _addresses(header, *RECIPIENT_FIELDS)) else Email.Filter.RECIPIENT

    def _our_actions(self, message_ids: str) -> list[UUID]:
        """A message that Ironbrain sends has its action's id in its Message-ID."""
        ids = ACTION_IN_MESSAGE_ID.findall(message_ids)[-100:]
        person = self.inbox.membership.person_id
        # On a shared account, an action is the account owner's.
        ours = Action.objects.filter(Q(owner=person) | Q(agent__person=person), id__in=ids)
        return list(ours.values_list("id", flat=True)) if ids else []


def _is_automatic_reply(header: Part, senders: set[str], *, answers_us: bool) -> bool:
    """RFC 3834. Invitations and notifications are `auto-generated` too, so that counts only in an answer to us."""
    submitted, precedence = header.line("auto-submitted").lower(), header.line("precedence").lower()
    is_bounce = header.line("return-path") == "<>" or header.type == "multipart/report"
    is_bounce = is_bounce or any(sender.startswith("mailer-daemon@") for sender in senders)
    says_so = submitted.startswith("auto-replied") or precedence == "auto_reply"
    by_machine = submitted.startswith("auto-") or precedence in ("bulk", "junk")
    return (
        is_bounce or says_so or any(name in header.fields for name in AUTO_REPLY_FIELDS) or (answers_us and by_machine)
    )


def _sent_unasked(action_ids: list[UUID]) -> int:
    """Two agents that answer each other mark nothing as automatic.

    References may name only the last letter, so the count also goes on from the email that led to that one.
    """
    by_rule = Decision.objects.filter(revision__action__in=action_ids).exclude(mode="")
    earlier = list(by_rule.values_list("revision__action__run_link__run__email__unasked", flat=True))
    return max([len(earlier), *(count + 1 for count in earlier if count)])
