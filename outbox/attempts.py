"""One try at carrying out an action, as its kind sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import BaseModel

from ironbrain.accounts.models import ConnectedAccount
from ironbrain.accounts.sealing import unseal
from ironbrain.catalog.errors import Refusal
from outbox.content import read_blob
from outbox.kinds import ContentT
from outbox.models import Action, Status
from outbox.states import Overtaken

MOST_ATTEMPTS = 10


class ItemOutcome(BaseModel):
    """How it went for one recipient or one email."""

    item: str
    status: Literal["succeeded", "failed", "waiting", "unknown"]
    detail: str = ""
    label: str = ""
    """What people are shown in place of `item`. Agents never get it."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    result: dict[str, Any] | None = None
    error: Refusal | None = None
    items: Sequence[ItemOutcome] = ()
    text: str = ""
    """Output of any length, which `get_action` gives in windows. `result` itself has to stay small."""
    images: Sequence[tuple[str, bytes]] = ()
    note: Callable[[], None] | None = None
    """Stores more about it, in the transaction that records the outcome."""


def succeeded(result: dict[str, Any] | None = None, items: Sequence[ItemOutcome] = ()) -> Outcome:
    return Outcome(Status.SUCCEEDED, result, None, items)


def failed(error: Refusal, items: Sequence[ItemOutcome] = ()) -> Outcome:
    return Outcome(Status.FAILED, None, error, items)


def try_later(error: Refusal, items: Sequence[ItemOutcome] = ()) -> Outcome:
    """Only where it is certain what has happened so far."""
    return Outcome(Status.APPROVED, None, error, items)


def unknown(error: Refusal, items: Sequence[ItemOutcome] = ()) -> Outcome:
    return Outcome(Status.UNKNOWN, None, error, items)


@dataclass
class Attempt(Generic[ContentT]):
    action: Action
    content: ContentT

    @property
    def account(self) -> ConnectedAccount:
        return required_account(self.action)

    @property
    def secret(self) -> str:
        """What the approver entered into the kind's `secret_form`."""
        return unseal(self.action.sealed_secret) if self.action.sealed_secret else ""

    @property
    def progress(self) -> dict[str, Any]:
        """What this and earlier attempts passed to `checkpoint`."""
        progress: dict[str, Any] = self.action.progress
        return progress

    @property
    def is_last(self) -> bool:
        """Whether `try_later` would now fail the action."""
        return self.action.attempts >= MOST_ATTEMPTS

    def blob(self, sha256: str) -> bytes:
        return read_blob(self.action, sha256)

    def point_of_no_return(self) -> None:
        """Call it just before the step that must not be repeated. A crash after it ends as `unknown`."""
        self._store(may_have_happened=True)

    def checkpoint(self, items: Sequence[ItemOutcome] = (), /, **progress: Any) -> None:
        """Records what is now known to be done. From here the action may be tried again, with `progress`.

        `items` are reported even if the worker dies and no further attempt is made.
        """
        outcomes = {"outcomes": [item.model_dump(exclude_defaults=True) for item in items]} if items else {}
        self._store(may_have_happened=False, progress=self.progress | progress, **outcomes)

    def _store(self, **fields: Any) -> None:
        if not leased(self.action).update(**fields):
            raise Overtaken
        for name, value in fields.items():
            setattr(self.action, name, value)


def required_account(action: Action) -> ConnectedAccount:
    if action.account is None:
        raise Refusal("missing_config", _("The account was removed."))
    return action.account


def leased(action: Action) -> QuerySet[Action]:
    """The action's row, as long as this attempt still holds it."""
    return Action.objects.filter(id=action.id, status=Status.RUNNING, attempts=action.attempts)
