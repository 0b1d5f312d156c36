"""What differs between two versions of an action, word by word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.access import Caller
from outbox import content
from outbox.access import visible_actions
from outbox.invisible import reveal
from outbox.kinds import KINDS
from outbox.models import Action
from outbox.templatetags.outline import outline, words

# The matcher's time can grow with the square of its input, or faster. Longer passages are shown as replaced whole.
MOST_COMPARED = 600
WORD = re.compile(r"\s+|\S*[^\s.,;:!?]|[.,;:!?]+")  # Punctuation ends a word, but splits no address.
LINE = re.compile(r".*\n|.+")
# Other fields are named by their own words, which the catalog has from the forms.
LABELS = {
    "body": _("Body"),
    "signed": _("Signed"),
    "quotesOriginal": _("Quotes original"),
    "sendAt": _("Send at"),
    "emailIds": _("Emails"),
    "toMailbox": _("To folder"),
    "seen": _("Read"),
    "flagged": _("Flagged"),
    "summary": _("Title"),
    "start": _("Start"),
    "end": _("End"),
    "recurrence": _("Repeats"),
    "calendarId": _("Calendar"),
    "response": _("Answer"),
    "note": _("Note"),
}

Piece = tuple[str, str]
"""An HTML tag, and the text inside it."""


@dataclass(frozen=True)
class Change:
    label: str
    html: SafeString


@dataclass(frozen=True)
class Replaced:
    action: Action
    changes: list[Change]
    differs_otherwise: bool
    """In what the list of changes cannot show: other bytes under a file's name, or another original."""

    @property
    def kind_label(self) -> str:
        return str(KINDS[self.action.kind].label)


def with_replaced(caller: Caller, action: Action, frozen: Any) -> Replaced | None:
    """None also where the earlier proposal was on an account whose actions this person does not see."""
    earlier = visible_actions(caller).filter(id=action.replaces_id).first() if action.replaces_id else None
    if earlier is None:
        return None
    before = KINDS[earlier.kind].compared(content.thaw(earlier, revision := earlier.current_revision()))
    changes = _compare(before, KINDS[action.kind].compared(frozen))
    same_files = set(earlier.blobs.values_list("pk")) >= set(action.blobs.values_list("pk"))
    unlisted = not changes and revision.fingerprint != action.current_revision().fingerprint
    return Replaced(earlier, changes, unlisted or not same_files or not {*action.subject_ids} <= {*earlier.subject_ids})


def with_proposed(action: Action, frozen: Any) -> list[Change]:
    if not action.edits:
        return []
    compared = KINDS[action.kind].compared
    return _compare(compared(content.thaw(action, action.revisions.get(number=1))), compared(frozen))


def _compare(before: dict[str, Any], after: dict[str, Any]) -> list[Change]:
    changed = [field for field in after | before if before.get(field) != after.get(field)]
    return [
        Change(str(LABELS.get(field) or gettext(words(field))), _difference(before.get(field), after.get(field)))
        for field in changed
    ]


def _difference(old: Any, new: Any) -> SafeString:
    if _is_words(old) and _is_words(new):
        old, new = "\n".join(old), "\n".join(new)
    if not (isinstance(old, str) and isinstance(new, str)):
        return format_html("<del>{}</del> <ins>{}</ins>", outline(old), outline(new))
    pieces = ((tag, reveal(text)) for tag, text in _pieces(old, new, LINE) if text)
    return format_html('<div class="plaintext">{}</div>', format_html_join("", "<{0}>{1}</{0}>", pieces))


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _pieces(old: str, new: str, unit: re.Pattern[str]) -> Iterator[Piece]:
    """Compares lines, and then the words of those that differ."""
    before, after = unit.findall(old), unit.findall(new)
    if max(len(before), len(after)) > MOST_COMPARED:
        yield from (("del", old), ("ins", new))
        return
    for change, *bounds in SequenceMatcher(lambda part: part.isspace(), before, after).get_opcodes():
        removed, added = "".join(before[bounds[0] : bounds[1]]), "".join(after[bounds[2] : bounds[3]])
        if change == "equal":
            yield "span", added
        elif unit is LINE:
            yield from _pieces(removed, added, WORD)
        else:
            space = added[-1:] if added[-1:].isspace() and removed.endswith(added[-1:]) else ""
            yield from (("del", removed.removesuffix(space)), ("ins", added.removesuffix(space)), ("span", space))
