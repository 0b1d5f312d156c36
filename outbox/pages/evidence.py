"""What stands beside an action: what its agent read just before, and the page that shows one such item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.events.models import Event
from outbox import names, reads
from outbox.inspection.recipients import evidence_path
from outbox.models import Action
from outbox.templatetags.outline import words

MOST_READS = 6


@dataclass(frozen=True)
class Read:
    operation: str
    at: datetime
    account: str
    glimpse: reads.Glimpse | None = None
    link: str = ""

    @property
    def label(self) -> str:
        return str(names.READS.get(self.operation) or words(self.operation))


@require_safe
@member_page
def source(request: HttpRequest, caller: Caller, source: str) -> HttpResponse:
    glimpse = reads.glimpse(caller, source, request.GET.get("item", "").replace("\0", ""))
    if glimpse is None:
        raise Http404
    return render(request, "outbox/evidence/source.html", {"glimpse": glimpse})


def read_before(caller: Caller, actions: Sequence[Action]) -> tuple[list[Read], bool]:
    """The latest reads before one agent's actions, given oldest first, and whether there were more."""
    events = reads.just_before(actions[-1], since=actions[0].created_at)
    found = list(islice(_distinct_reads(caller, events), MOST_READS + 1))
    return found[:MOST_READS], len(found) > MOST_READS


def _distinct_reads(caller: Caller, events: list[Event]) -> Iterator[Read]:
    """Of an account that this person may not see, they learn only that there was a read."""
    accounts, seen = {account.id: account.name for account in caller.accounts}, set()
    for event in events:
        operation, source = event.data["operation"], _source_of(event)
        account = accounts.get(event.subject, "") if event.subject else ""
        for item in event.data.get("ids", [])[:MOST_READS] or [""]:
            if (key := (source, item or operation)) not in seen:
                seen.add(key)
                if item and (glimpse := reads.glimpse(caller, source, item)):
                    yield Read(operation, event.created_at, account, glimpse, evidence_path(source, item))
                elif not item or (source, operation) not in seen:
                    seen.add((source, operation))
                    yield Read(operation, event.created_at, account)


def _source_of(event: Event) -> str:
    operation = OPERATIONS.get(event.data["operation"])
    return operation.account_kind if operation else str(event.data.get("source", ""))
