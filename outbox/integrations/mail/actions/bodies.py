"""The body of an email that is passed on: a forward's original, or a draft."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.actions import markup
from outbox.integrations.mail.index import originals
from outbox.integrations.mail.index.content import parsing, sandbox
from outbox.integrations.mail.index.content.mime import Part
from outbox.integrations.mail.index.models import Email, message_of
from outbox.integrations.mail.models import MailAccount
from outbox.text import plain_breaks


def text_and_html(account: MailAccount, email: Email, content_ids: Collection[str]) -> tuple[str, str]:
    """Where there is HTML the text is made from it, so that the two cannot say different things."""
    indexed = message_of(email).text
    if not parsing.is_complete(indexed):
        raise Refusal("too_large", _("The text of that email is too long or too damaged to be sent whole."))
    parts = _shown(originals.fetch_bodies(account, email))
    if not _has_html(parts):
        return "\n\n".join(map(_plain, parts)), ""
    html = "".join(part.text() if _has_html([part]) else markup.from_text(_plain(part)) for part in parts)
    if not sandbox.is_quick_to_parse(html):
        return indexed, ""
    html = markup.from_received(html, content_ids)
    return markup.to_text(html), html


def _shown(part: Part) -> list[Part]:
    """The texts that a mail program shows: of alternatives the HTML, and of any other parts all."""
    if not part.children:
        return [part] if part.is_body and part.text().strip() else []
    each = [shown for child in part.children if (shown := _shown(child))]
    if part.type == "multipart/alternative":
        return max(each, key=_has_html, default=[])
    return [text for shown in each for text in shown]


def _has_html(parts: list[Part]) -> bool:
    return any(part.type == "text/html" for part in parts)


def _plain(part: Part) -> str:
    return plain_breaks(parsing.unwrapped(part)).replace("\0", "").rstrip(" \t\n")
