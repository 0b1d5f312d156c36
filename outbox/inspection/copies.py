"""An agent that has lost track often says the same again in slightly other words."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from typing import Any

from django.db.models import CharField, DateTimeField, OuterRef, QuerySet, Subquery
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ironbrain.prepared import Prepared
from outbox.models import OPEN_STATUSES, Action, Revision, Status
from outbox.warnings import Finding, WarningType

NEAR_COPY = WarningType(
    code="near_copy",
    label=_("Near copy"),
    text=_("A recent action says almost the same to the same people."),
)

RECENT = timedelta(days=7)
COMPARED = 3
FEWEST_WORDS, ALIKE = 8, 0.85
COUNTING = (*OPEN_STATUSES, Status.SUCCEEDED)


def _latest_to(addressing: Any, since: Any) -> QuerySet[Revision, Any]:
    counting = Action.objects.filter(id=OuterRef("action"), status__in=COUNTING).values("revision")
    recent = Revision.objects.filter(addressing=addressing, created_at__gt=since, number=Subquery(counting))
    return recent.order_by("-created_at").values_list("action", "content")[:COMPARED]


_latest = Prepared(_latest_to, addressing=CharField(), since=DateTimeField())


def addressing(action: Action, facts: Mapping[str, Any]) -> str:
    named = "\n".join([action.kind, str(action.account_id), *sorted(_addresses(facts))])
    return hashlib.sha256(named.encode()).hexdigest()[:32]


def check(action: Action, facts: Mapping[str, Any], text: str, text_of: Callable[[str], str]) -> Iterator[Finding]:
    """`text_of` reads the stored content of an action of the same kind."""
    words, addresses = _words(text), _addresses(facts)
    if not addresses or words.total() < FEWEST_WORDS:
        return
    for action_id, content in _latest(addressing=addressing(action, facts), since=timezone.now() - RECENT):
        if action_id not in (action.id, action.replaces_id) and _are_alike(words, _words(text_of(content))):
            # A rule that names the one recipient is there for such things as a daily report.
            recipient = min(addresses) if len(addresses) == 1 else ""
            yield NEAR_COPY.found(recipient=recipient, link=reverse("outbox-action", args=[action_id]))
            return


def _addresses(facts: Mapping[str, Any]) -> set[str]:
    """The people, or else the room. A tool call has neither."""
    return set(facts.get("recipients") or [facts.get("target", "")]) - {""}


def _words(text: str) -> Counter[str]:
    return Counter(word.strip(".,;:!?") for word in text.casefold().split())


def _are_alike(one: Counter[str], other: Counter[str]) -> bool:
    return 2 * (one & other).total() >= ALIKE * (one.total() + other.total())
