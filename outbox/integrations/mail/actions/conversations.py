"""The thread that a letter belongs to: who takes part, what has come since, and what a reviewer reads of it."""

from collections.abc import Iterator
from typing import Any

from django.db.models import BigIntegerField, CharField, Subquery, UUIDField
from django.db.models.functions import Left
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.access import Caller
from ironbrain.prepared import Prepared
from outbox.inspection.recipients import evidence_path
from outbox.integrations.mail.actions.letters import Letter
from outbox.integrations.mail.actions.references import Reference, mail_account
from outbox.integrations.mail.index import lookup
from outbox.integrations.mail.index.content import quotes
from outbox.integrations.mail.index.models import Email, Folder, Message, message_of
from outbox.integrations.mail.index.reading import freshness
from outbox.integrations.mail.index.sync import folders
from outbox.integrations.mail.index.sync.mirror import everything
from outbox.integrations.mail.models import MailAccount
from outbox.kinds import Contribution, Conversation
from outbox.models import LIFETIME, Action, Status
from outbox.reads import Glimpse, in_ascii
from outbox.warnings import Finding, WarningType

ANSWERED = WarningType(
    code="answered_meanwhile",
    label=_("Already answered"),
    text=_("Since this was proposed, someone has replied in this thread from your side."),
)
NEWER_MAIL = WarningType(
    code="newer_mail",
    label=_("Newer mail"),
    text=_("Since this was proposed, %(sender)s has written in this thread."),
)

SOURCE = "mail"
LATEST, SHOWN, SHOWN_CHARACTERS, MOST_NEWS = 200, 8, 4000, 3
REPLYING = ("reply_email", "send_draft")
MAY_HAVE_LEFT = (Status.RUNNING, Status.UNKNOWN, Status.SUCCEEDED)


def _thread_of(account: Any, key: Any, print_: Any) -> Subquery:
    return Subquery(Email.objects.filter(account=account, id=key, fingerprint__startswith=print_).values("thread"))


_headers = Prepared(
    lambda account, key, print_: (
        Email.objects.filter(thread=_thread_of(account, key, print_), draft=False)
        .order_by("-position")
        .values_list("message__sender", "message__reply_to", "message__to", "message__cc")[:LATEST]
    ),
    account=UUIDField(),
    key=BigIntegerField(),
    print_=CharField(),
)


def participants(action: Action, original: Reference) -> frozenset[str]:
    """Drafts do not count, or an agent could bring anyone in by saving one."""
    key, print_ = _key(original.email_id)
    rows = _headers(account=action.account_id, key=key, print_=print_)
    people = [person for sender, *lists in rows for person in (sender, *(p for each in lists for p in each))]
    return frozenset(map(in_ascii, {original.sender_address, *(person["address"] for person in people)}))


def addressees(action: Action, original: Reference) -> set[str]:
    """Whom that one email names as having got it."""
    key, print_ = _key(original.email_id)
    email = Email.objects.filter(account=action.account_id, id=key, fingerprint__startswith=print_)
    lists = email.values_list("message__to", "message__cc").first() or ()
    return {in_ascii(person["address"]) for people in lists for person in people or ()}


def ask_server(account: MailAccount, original: Reference) -> None:
    def choose(known: list[Folder]) -> list[Folder]:
        return [f for f in everything(known) if f.role in ("inbox", "sent") or f.name == original.folder]

    freshness.survey([account], choose)


def news(action: Action, account: MailAccount, original: Reference) -> Iterator[Finding]:
    """Replies through the Outbox count from the moment they leave, as their copy in Sent may come late."""
    siblings = _other_replies(action, original)
    for sibling in siblings:
        if sibling.changed_at > action.created_at:
            yield ANSWERED.found(link=reverse("outbox-action", args=[sibling.id]))
    through_us = tuple(f"<{each.id}@" for each in (action, *siblings))
    later = _arrived_since(action, _members(account, original), original)
    for email in [email for email in later if not message_of(email).message_id.startswith(through_us)][-MOST_NEWS:]:
        link = evidence_path(SOURCE, email.public_id)
        sender = message_of(email).sender["address"][:254]
        yield ANSWERED.found(link=link) if _is_ours(email) else NEWER_MAIL.found(link=link, sender=sender)


def for_review(caller: Caller, action: Action, letter: Letter) -> Conversation | None:
    account = next((account for account in caller.accounts if account.id == action.account_id), None)
    if not (account and letter.original and (members := _members(mail_account(account), letter.original))):
        return None
    subject_id, new = letter.original.email_id, _arrived_since(action, members, letter.original)
    shown = [email for email in members if email in members[-SHOWN:] or email.public_id == subject_id]
    messages = Message.objects.filter(id__in=[message_of(email).id for email in shown])
    texts, earlier = dict(messages.values_list("id", Left("text", SHOWN_CHARACTERS + 1))), quotes.Conversation()

    def contribution(email: Email) -> Contribution:
        text = texts.get(message_of(email).id, "")
        own_words = _glimpse(email, earlier.without_repeats(text[:SHOWN_CHARACTERS]))
        is_subject, is_cut = email.public_id == subject_id, len(text) > SHOWN_CHARACTERS
        return Contribution(email.public_id, own_words, is_subject, _is_ours(email), email in new, is_cut)

    return Conversation(SOURCE, list(map(contribution, shown))[::-1], len(members) - len(shown))


def glimpse(caller: Caller, email_id: str) -> Glimpse | None:
    """From the index alone: showing a page asks no server."""
    accounts = {account.id: mail_account(account) for account in caller.accounts_of("mail", "imap")}
    email_id = lookup.email_id_in_thread(list(accounts.values()), email_id)
    email = Email.objects.filter(id=_key(email_id)[0], account__in=accounts).select_related("message").first()
    if email is None or email.public_id != email_id.strip().lower():
        return None
    places = lookup.readable(folders.stored(accounts[email.account_id]))
    return _glimpse(email, message_of(email).text) if lookup.shown([email], places) else None


def _glimpse(email: Email, text: str) -> Glimpse:
    message = message_of(email)
    return Glimpse(message.subject, message.sender["address"], email.arrived_at, text)


def _key(email_id: str) -> tuple[int, str]:
    match = lookup.PUBLIC_ID.fullmatch(email_id.strip().lower())
    return (int(match[1], 16), match[0][-6:]) if match else (0, "")


def _members(account: MailAccount, original: Reference) -> list[Email]:
    """What was said in the thread, oldest first, and of each message one copy."""
    places = [folder for folder in lookup.readable(folders.stored(account)) if folder.role != "drafts"]
    rows = Email.objects.filter(thread=_thread_of(account.id, *_key(original.email_id)), draft=False)
    latest = rows.select_related("message").defer("message__text").order_by("-position", "-id")[:LATEST]
    copies = sorted(lookup.shown(list(latest), places), key=lambda e: (e.public_id == original.email_id, -e.duplicate))
    return sorted({email.message_id: email for email in copies}.values(), key=lambda e: (e.position, e.id))


def _arrived_since(action: Action, members: list[Email], original: Reference) -> list[Email]:
    """Arrivals are dated to the second, so within that of the proposal the order in the thread decides."""
    proposed = int(action.created_at.timestamp())
    place = next((at for at, email in enumerate(members) if email.public_id == original.email_id), -1)
    return [
        email
        for at, email in enumerate(members)
        if at != place and (email.arrived, at) > (proposed, place) and email.folder and email.folder.role != "junk"
    ]


def _is_ours(email: Email) -> bool:
    return email.folder is not None and email.folder.role == "sent"


def _other_replies(action: Action, original: Reference) -> list[Action]:
    alike = Action.objects.filter(account=action.account_id, created_at__gt=action.created_at - LIFETIME)
    replies = alike.filter(kind__in=REPLYING, status__in=MAY_HAVE_LEFT, subject_ids__icontains=original.email_id)
    return list(replies.exclude(id=action.id).only("changed_at").order_by("created_at"))
