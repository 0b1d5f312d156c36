"""Whole emails, and the threads they are in."""

from collections.abc import Sequence
from functools import partial

from django.db.models.functions import Left

from ironbrain.catalog.cursors import cut_page
from ironbrain.catalog.fitting import room_beside, text_window, while_room
from outbox.integrations.mail.index import lookup, threads
from outbox.integrations.mail.index.content.quotes import Conversation
from outbox.integrations.mail.index.models import Email, Folder, Message, message_of
from outbox.integrations.mail.index.reading import ahead, freshness, results
from outbox.integrations.mail.index.reading.results import Reader
from outbox.integrations.mail.index.sync.mirror import everything
from outbox.integrations.mail.models import MailAccount

PER_CONTRIBUTION = 8000
COMPARED_CHARACTERS = 50_000
COMPARED_EARLIER = 30


def whole(reader: Reader, email: Email, offset: int) -> results.WholeEmail:
    fields = reader.detail(email)
    return results.WholeEmail(**fields, **text_window(message_of(email).text, offset, room_beside(fields)))


def several(reader: Reader, accounts: Sequence[MailAccount], ids: list[str], size: int) -> results.SeveralEmails:
    ids = list(dict.fromkeys(ids))
    found = lookup.known(accounts, ids, with_text=False)
    if not found:
        raise lookup.not_found(ids)
    texts = _texts(list(found.values()), size + 1)

    def detail(email: Email) -> results.Detail:
        fields = reader.detail(email)
        return results.Detail(
            **fields, **text_window(texts.get(email.message_id, ""), 0, room_beside([fields, ids]), size)
        )

    items = list(while_room(map(detail, found.values()), room_beside(ids)))
    return results.SeveralEmails(
        items=items,
        not_found=[email_id for email_id in ids if email_id not in found] or None,
        remaining_email_ids=list(found)[len(items) :] or None,
    )


def _texts(emails: Sequence[Email], length: int) -> dict[int | None, str]:
    messages = Message.objects.filter(id__in=[email.message_id for email in emails if email.message_id])
    return dict(messages.values_list("id", Left("text", length)))


def thread(reader: Reader, account: MailAccount, email: Email, limit: int, after: list[int] | None) -> results.Thread:
    survey = freshness.survey([account], everything, partial(ahead.for_thread, message_of(email)))
    survey.partial |= any(folder.pending for folder in survey.folders)
    email = lookup.resolve([account], [email.public_id], with_text=False)[0]  # it may have moved, or its thread merged
    members = _members(email, survey.folders)
    start = sum(_position(member) <= after for member in members) if after else 0
    earlier, wanted = members[max(start - COMPARED_EARLIER, 0) : start], members[start : start + limit + 1]
    texts, conversation = _texts([*earlier, *wanted], COMPARED_CHARACTERS), Conversation()
    for member in earlier:
        conversation.without_repeats(texts.get(member.message_id, ""))
    items = [_contribution(reader, member, texts.get(member.message_id, ""), conversation) for member in wanted]
    page, cursor = cut_page(items, limit, "thread", lambda at: _position(wanted[at]))
    return results.Thread(
        items=page, next_cursor=cursor, total_count=len(members), **results.in_thread(email), **survey.caveats()
    )


def _position(email: Email) -> list[int]:
    return [email.position, email.arrived, email.id]


def _members(email: Email, places: list[Folder]) -> list[Email]:
    """Oldest first. Of a message that lies in several folders, one copy: the one asked for, if it is among them."""
    rows = Email.objects.filter(thread=email.thread).select_related("message").defer("message__text")
    copies = lookup.shown(list(rows), places)
    copies.sort(key=lambda copy: (copy.id != email.id, copy.duplicate, copy.folder and threads.rank(copy.folder)))
    distinct: dict[object, Email] = {}
    for copy in copies:
        message = message_of(copy)
        # Not by Message-ID alone: a stranger could reuse one to push the real message out of sight.
        key = (message.message_id or copy.fingerprint, message.sender["address"], message.date, message.snippet)
        distinct.setdefault(key, copy)
    return sorted(distinct.values(), key=_position)


def _contribution(reader: Reader, email: Email, text: str, conversation: Conversation) -> results.Contribution:
    fields = {name: value for name, value in reader.detail(email).items() if name == "to" or value != []}
    own = text_window(conversation.without_repeats(text), 0, room_beside(fields), PER_CONTRIBUTION)
    truncated = own["next_offset"] is not None or len(text) == COMPARED_CHARACTERS
    return results.Contribution(**fields, text=own["text"], truncated=truncated or None)
