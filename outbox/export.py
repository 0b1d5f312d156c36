"""A person's history as CSV or JSON. It is read and written in batches, so memory stays flat."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import F, Q

from ironbrain.accounts.access import Caller
from outbox.access import newest_visible, older_than
from outbox.models import Action, Decision, Revision, Status

BATCH = 500
COLUMNS = (
    "id",
    "proposedAt",
    "kind",
    "status",
    "title",
    "summary",
    "recipients",
    "account",
    "agent",
    "decidedBy",
    "decidedAt",
    "reason",
    "rationale",
    "warnings",
    "error",
    "revision",
    "digest",
)
NOT_TYPED_BY_ANYONE = ("id", "proposedAt", "decidedAt", "revision", "digest")

# Where the list separator is a semicolon or a tab, a spreadsheet starts a cell after each, and after a line break.
FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "\xa0]*+[=+\-@＝＋－＠])|^(?=\s)""")
NUMBER_OR_TRUTH = re.compile(r"(?:[\W\d]|(?<=\d)e)+|true|false", re.IGNORECASE)

Record = dict[str, Any]


def records(caller: Caller, condition: Q) -> Iterator[list[Record]]:
    """Newest first."""
    last = None
    while True:
        found = newest_visible(caller, condition & older_than(last), BATCH)
        actions = list(found.defer("search_text", "progress", "output", "result").prefetch_related("agent", "account"))
        if not actions:
            return
        yield _described(actions, caller.person.zone)
        last = actions[-1]


def as_csv(batches: Iterable[list[Record]]) -> Iterator[str]:
    # Without the byte order mark, Excel takes UTF-8 for the system's code page.
    yield "\ufeff" + _csv([COLUMNS])
    for batch in batches:
        yield _csv([_cell(name, record[name]) for name in COLUMNS] for record in batch)


def as_json(batches: Iterable[list[Record]]) -> Iterator[str]:
    yield "["
    for number, batch in enumerate(batches):
        yield (",\n" if number else "\n") + ",\n".join(json.dumps(record, ensure_ascii=False) for record in batch)
    yield "\n]\n"


WRITERS: dict[str, tuple[Callable[[Iterable[list[Record]]], Iterator[str]], str]] = {
    "csv": (as_csv, "text/csv; charset=utf-8"),
    "json": (as_json, "application/json"),
}


def _described(actions: list[Action], zone: ZoneInfo) -> list[Record]:
    current = Revision.objects.filter(action__in=actions, number=F("action__revision"))
    revisions, decisions = {revision.action_id: revision for revision in current}, defaultdict(list)
    for decision in Decision.objects.filter(revision__in=current).prefetch_related("person", "agent").order_by("id"):
        decisions[decision.revision_id].append(decision)
    return [_record(action, revision := revisions[action.id], decisions[revision.id], zone) for action in actions]


def _record(action: Action, revision: Revision, decisions: list[Decision], zone: ZoneInfo) -> Record:
    return {
        "id": str(action.id),
        "proposedAt": _local(action.created_at, zone),
        "kind": action.kind,
        "status": Status.EXPIRED.value if action.is_overtime else action.status,
        "title": action.title,
        "summary": action.summary,
        "recipients": revision.facts.get("recipients", []),
        "account": action.account and str(action.account),
        "agent": action.agent and action.agent.name,
        "decidedBy": [_who(decision) for decision in decisions],
        "decidedAt": _local(decisions[-1].created_at, zone) if decisions else None,
        "reason": action.reason,
        "rationale": action.rationale,
        "warnings": [warning["code"] for warning in action.warnings],
        "error": action.error and action.error["message"],
        "revision": action.revision,
        "digest": revision.digest,
        "outcomes": action.outcomes,
        "content": json.loads(revision.content),
    }


def _who(decision: Decision) -> str:
    if decision.mode:
        return f"rule: {decision.mode}"
    if decision.agent:
        return f"agent: {decision.agent.name}"
    return decision.person.email if decision.person else "a former member"


def _local(moment: datetime, zone: ZoneInfo) -> str:
    return moment.astimezone(zone).isoformat(timespec="seconds")


def _cell(column: str, value: Any) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula, or reading it as a number or date."""
    text = ", ".join(value) if isinstance(value, list) else str(value or "")
    if column in NOT_TYPED_BY_ANYONE:
        return text
    guarded = FORMULA.sub("'", text)
    return f"'{text}" if guarded == text and NUMBER_OR_TRUTH.fullmatch(text) else guarded


def _csv(rows: Iterable[Iterable[str]]) -> str:
    written = io.StringIO()
    csv.writer(written, quoting=csv.QUOTE_ALL).writerows(rows)
    return written.getvalue()
