"""Freezing an action's content, and getting it back unchanged."""

import difflib
import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

from django.utils.translation import gettext_noop
from pydantic_core import to_json

from ironbrain.accounts.models import Person
from ironbrain.catalog.errors import Refusal
from ironbrain.folding import fold
from outbox.inspection.copies import addressing
from outbox.kinds import KINDS, Proposal
from outbox.models import Action, Blob, Revision
from outbox.text import shorten

LONGEST_EDIT = 3000
MOST_LINES_COMPARED = 2000
LONGEST_SEARCHED = 4000


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(action: Action, content: str) -> str:
    return sha256(f"{action.kind}\n{action.account_id or action.owner_id}\n{content}".encode())


def freeze(action: Action, content: Any, *, number: int, editor: Person | None = None) -> Revision:
    """The revision for that content, not saved yet."""
    kind = KINDS[action.kind]
    text, facts = content.model_dump_json(), kind.facts(content)
    return Revision(
        action=action,
        number=number,
        content=text,
        digest=digest(action, text),
        fingerprint=digest(action, content.model_dump_json(exclude=kind.varying_fields)),
        addressing=addressing(action, facts),
        facts=facts,
        editor=editor,
    )


def thaw(action: Action, revision: Revision) -> Any:
    return KINDS[action.kind].content.model_validate_json(revision.content)


def listing_fields(proposal: Proposal[Any]) -> dict[str, Any]:
    """What an action keeps of its current revision."""
    return {
        "title": shorten(proposal.title, 200),
        "summary": shorten(proposal.summary, 300),
        "search_text": _search_text(proposal),
        "subject_ids": [str(subject_id) for subject_id in proposal.subject_ids],
        "quoted_account_ids": [str(account.id) for account in proposal.quotes],
        "due_at": proposal.due_at,
    }


def keep_blobs(action: Action, blobs: Iterable[bytes]) -> None:
    for data in blobs:
        blob = Blob(sha256(data), data)
        Blob.objects.bulk_create([blob], ignore_conflicts=True)
        action.blobs.add(blob)


def read_blob(action: Action, key: str) -> bytes:
    stored = action.blobs.filter(sha256=key).values_list("data", flat=True).first()
    if stored is None or sha256(data := bytes(stored)) != key:
        raise Refusal("conflict", gettext_noop("An attachment is missing or was changed after it was proposed."))
    return data


def describe_edits(before: dict[str, Any], after: dict[str, Any]) -> list[dict[str, Any]]:
    """Per changed field its old and new value, or a unified diff for text of several lines."""
    changed = [field for field in before | after if before.get(field) != after.get(field)]
    return [{"field": field, **_describe_change(before.get(field), after.get(field))} for field in changed]


def _describe_change(old: Any, new: Any) -> dict[str, Any]:
    short = len(to_json([old, new])) <= LONGEST_EDIT
    if short and not any(isinstance(value, str) and "\n" in value.strip() for value in (old, new)):
        return {"before": old, "after": new}
    old_lines, new_lines = (_lines(value) for value in (old, new))
    hunks = list(difflib.unified_diff(old_lines[:MOST_LINES_COMPARED], new_lines[:MOST_LINES_COMPARED], n=1))[2:]
    diff = "\n".join(line.rstrip("\n") for line in hunks)
    if len(diff) > LONGEST_EDIT or max(len(old_lines), len(new_lines)) > MOST_LINES_COMPARED:
        return {"diff": diff[:LONGEST_EDIT], "shortened": True}
    return {"diff": diff}


def _lines(value: Any) -> list[str]:
    return (value if isinstance(value, str) else to_json(value, indent=0).decode()).splitlines()


def _search_text(proposal: Proposal[Any]) -> str:
    """Short values first, so that a long text crowds out no address or file name."""
    values = dict.fromkeys([proposal.title, proposal.summary, *_strings(proposal.content.model_dump())])
    return fold("\n".join(sorted(values, key=len))[:LONGEST_SEARCHED])


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
