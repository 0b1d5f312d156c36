"""What a reply, a forward or a draft takes from an email that is already there."""

import re
from collections.abc import Iterable
from datetime import datetime

from django.utils.translation import gettext as _
from django.utils.translation import override

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import compose
from outbox.integrations.mail.actions import bodies, markup
from outbox.integrations.mail.actions.arguments import LetterArguments
from outbox.integrations.mail.actions.attachments import Attachments
from outbox.integrations.mail.actions.letters import BREAKS_A_HEADER, MAX_SUBJECT, Letter, choose_identity, new_letter
from outbox.integrations.mail.actions.references import Reference
from outbox.integrations.mail.addresses import Address, distinct, from_header, parse_addresses
from outbox.integrations.mail.index.content import parsing
from outbox.integrations.mail.index.content.headers import Person
from outbox.integrations.mail.index.models import Email, message_of
from outbox.integrations.mail.models import MailAccount

REPLY_PREFIXES = re.compile(r"\A(?:(?:re|aw|antw|sv|odp|回复|答复) ?(?:\[\d+\])?[:：] *)+", re.IGNORECASE)
FORWARD_PREFIXES = re.compile(r"\A(?:(?:fwd?|wg|转发) ?[:：] *)+", re.IGNORECASE)
MOST_REFERENCES = 20

People = Iterable[Person]


def reply(account: MailAccount, email: Email, arguments: LetterArguments, to_all: bool) -> Letter:
    """`to` replaces whom the reply is for, and `cc` adds to it."""
    letter = _about(account, email, arguments, "Re: ", REPLY_PREFIXES)
    letter.in_reply_to = (
        message_of(email).message_id if letter.references[-1:] == [message_of(email).message_id] else ""
    )
    author, others = _correspondents(account, email)
    letter.to = parse_addresses(arguments.to or []) or _addresses(author)
    if to_all:
        letter.cc = distinct([*_addresses([*author, *others]), *letter.cc])
    with override(account.owner.usual_language):
        attribution = _("On %(date)s, %(sender)s wrote:") % {
            "date": _when(account, email),
            "sender": parsing.listed([message_of(email).sender]),
        }
    text = message_of(email).text
    lines = [f">{line}" if line[:1] in ("", ">") else f"> {line}" for line in text.split("\n")]
    letter.quote = "\n".join([attribution, *lines])
    if letter.format == "markdown":
        letter.quote_html = f"{markup.from_text(attribution)}<blockquote>{markup.from_text(text)}</blockquote>"
    return letter


def forward(account: MailAccount, email: Email, arguments: LetterArguments, files: Attachments) -> Letter:
    letter, message = _about(account, email, arguments, "Fwd: ", FORWARD_PREFIXES), message_of(email)
    with override(account.owner.usual_language):
        title = _("Forwarded message")
        fields = {
            _("From"): parsing.listed([message.sender]),
            _("Date"): _when(account, email),
            _("Subject"): message.subject,
            _("To"): parsing.listed(message.to),
            _("Cc"): parsing.listed(message.cc),
        }
    lines = [f"{name}: {value}" for name, value in fields.items() if value]
    heading = "\n".join([f"---------- {title} ----------", *lines])
    files.add_all_of(email)
    text, html = bodies.text_and_html(account, email, files.content_ids)
    letter.quote, letter.quote_html = f"{heading}\n\n{text}".rstrip("\n"), html and markup.from_text(heading) + html
    return letter


def from_draft(account: MailAccount, email: Email, files: Attachments, sender: str = "") -> Letter:
    """The draft as a letter. What the person would not be shown, such as styles and other headers, is left out."""
    message = message_of(email)
    letter = new_letter(choose_identity(account, sender or message.sender["address"]))
    letter.to, letter.cc, letter.bcc = _addresses(message.to), _addresses(message.cc), _addresses(message.bcc)
    letter.reply_to = _addresses(message.reply_to)
    letter.subject = _one_line(message.subject)
    letter.body, letter.body_html = bodies.text_and_html(account, email, files.content_ids)
    letter.references = _thread(message.references)
    letter.in_reply_to = letter.references[-1] if letter.references else ""
    letter.draft = Reference.to(email)
    return letter


def require_addresses(draft: Email) -> None:
    """A draft may hold a name that is still waiting for its address."""
    message = message_of(draft)
    if name := next((each["name"] for each in (*message.to, *message.cc, *message.bcc) if not each["address"]), None):
        raise Refusal("invalid_arguments", f"The draft's recipient {name!r} has no address.", "Revise the draft first.")


def _about(
    account: MailAccount, email: Email, arguments: LetterArguments, prefix: str, earlier: re.Pattern[str]
) -> Letter:
    message = message_of(email)
    reached = [person["address"] for person in (message.sender, *message.to, *message.cc)]
    letter = new_letter(choose_identity(account, arguments.sender, reached))
    letter.subject = _one_line(prefix + earlier.sub("", message.subject.strip()))
    letter.references = _thread([*message.references, message.message_id])
    letter.original = Reference.to(email)
    letter.take(arguments)
    return letter


def _correspondents(account: MailAccount, email: Email) -> tuple[People, People]:
    """Whom a reply is for, and who else took part. A reply to our own mail follows up with those it went to."""
    message = message_of(email)
    ours = {account.address.lower(), *(identity.address.lower() for identity in account.senders())}

    def theirs(people: People) -> list[Person]:
        return [person for person in people if person["address"] and person["address"].lower() not in ours]

    # A contact form writes as us, with its visitor in Reply-To.
    author = (
        theirs(message.reply_to)
        or theirs([message.sender])
        or (theirs(message.to) if _is_in(message.sender, ours) else [])
    )
    return author or [message.sender], theirs([*message.to, *message.cc])


def _is_in(person: Person, addresses: set[str]) -> bool:
    return person["address"].lower() in addresses


def _addresses(people: People) -> list[Address]:
    try:
        return distinct(from_header(person["name"], person["address"]) for person in people if person["address"])
    except Refusal as refusal:
        hint = "That address is in the email itself. Name the recipients yourself, without replyAll."
        raise Refusal(refusal.code, refusal.message, hint) from None


def _thread(message_ids: Iterable[str]) -> list[str]:
    """The first and the latest, as RFC 5537, 3.4.4 trims them."""
    valid = list(dict.fromkeys(filter(compose.MESSAGE_ID.fullmatch, message_ids)))
    return valid[:1] + valid[1:][1 - MOST_REFERENCES :]


def _one_line(subject: str) -> str:
    return BREAKS_A_HEADER.sub(" ", subject)[:MAX_SUBJECT].strip()


def _when(account: MailAccount, email: Email) -> str:
    moment: datetime = message_of(email).date or email.arrived_at
    return f"{moment.astimezone(account.owner.zone):%Y-%m-%d %H:%M}"
