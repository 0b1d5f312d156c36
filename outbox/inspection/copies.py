"""An agent that has lost track often says the same again in slightly other words."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from django.db.models import CharField, DateTimeField, F, IntegerField, QuerySet, UUIDField
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ironbrain.prepared import Prepared
from outbox.models import OPEN_STATUSES, Action, Revision, Status
from outbox.warnings import Finding, Outgoing, WarningType

NEAR_COPY = WarningType(
    code="near_copy",
    label=_("Near copy"),
    text=_("A recent action says almost the same to the same people."),
)

RECENT = timedelta(days=7)
SEARCHED_IN_ALL, SEARCHED, COMPARED = 100, 25, 3
FEWEST_WORDS, ALIKE = 8, 0.85
COUNTING = (*OPEN_STATUSES, Status.SUCCEEDED)


def _latest_of_kind(account: Any, kind: Any, since: Any) -> QuerySet[Action, Any]:
    """The inner limit keeps it quick where the account has many actions of other kinds."""
    recent = Action.objects.filter(account=account, created_at__gt=since).order_by("-created_at")[:SEARCHED_IN_ALL]
    alike = Action.objects.filter(id__in=recent.values("id"), kind=kind, revisions__number=F("revision"))
    return alike.order_by("-created_at").values_list("revisions__id", "status", "revisions__facts")[:SEARCHED]


_latest = Prepared(_latest_of_kind, account=UUIDField(), kind=CharField(), since=DateTimeField())
_content = Prepared(lambda id: Revision.objects.filter(id=id).values_list("action", "content"), id=IntegerField())


def check(action: Action, outgoing: Outgoing, text_of: Callable[[str], str]) -> Iterator[Finding]:
    """`text_of` reads the stored content of an action of the same kind."""
    words, addresses = _words(outgoing.text), set(outgoing.recipients)
    if not addresses or words.total() < FEWEST_WORDS:
        return
    latest = _latest(account=action.account_id, kind=action.kind, since=timezone.now() - RECENT)
    to_the_same = [
        pk for pk, status, facts in latest if status in COUNTING and addresses == {*facts.get("recipients", ())}
    ]
    for action_id, content in (row for pk in to_the_same[:COMPARED] for row in _content(id=pk)):
        if action_id not in (action.id, action.replaces_id) and _are_alike(words, _words(text_of(content))):
            # A rule that names the one recipient is there for such things as a daily report.
            recipient = outgoing.recipients[0] if len(addresses) == 1 else ""
            yield NEAR_COPY.found(recipient=recipient, link=reverse("outbox-action", args=[action_id]))
            return


def _words(text: str) -> Counter[str]:
    return Counter(word.strip(".,;:!?") for word in text.casefold().split())


def _are_alike(one: Counter[str], other: Counter[str]) -> bool:
    return 2 * (one & other).total() >= ALIKE * (one.total() + other.total())
