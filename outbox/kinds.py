"""What an integration supplies for each operation with an outside effect."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar
from uuid import UUID

from django.forms import BaseForm
from pydantic import BaseModel

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Claims, WriteArguments
from outbox.models import Action, Mode

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from outbox.attempts import Attempt, Outcome


class ActionArguments(WriteArguments, Claims):
    replaces_action_id: UUID | None = None


ArgumentsT = TypeVar("ArgumentsT", bound=ActionArguments)
ContentT = TypeVar("ContentT", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class Proposal(Generic[ContentT]):
    account: ConnectedAccount
    content: ContentT
    """All that the reviewer is shown and the worker does. It names blobs by their SHA-256."""
    title: str
    summary: str = ""
    """The two lines of a list, such as a subject and its recipients."""
    blobs: Sequence[bytes] = ()
    """Bytes to keep. After an edit, those of earlier revisions remain."""
    due_at: datetime | None = None
    subject_ids: Sequence[str] = ()
    """The emails or appointments it is about, for `pendingActionIds`."""
    quotes: Sequence[ConnectedAccount] = ()
    """Accounts whose content went into this. An agent that may not read them freely sees ids and codes only."""
    must_ask: str = ""
    """Why no rule may allow this one."""


@dataclass(frozen=True)
class File:
    name: str
    type: str
    data: bytes


class ActionKind(Generic[ArgumentsT, ContentT]):
    """Subclass it, and decorate the subclass with `outbox.proposals.action_kind`."""

    name: str
    label: StrOrPromise
    icon = "outbox"
    account_kind: str
    content: type[ContentT]
    preview_template: str

    # The tool `enqueue_NAME`. A kind without a route has none, and serves only to undo another.
    route = ""
    description = ""
    arguments: type[ArgumentsT]
    scope = ""
    feature = ""
    always_listed = False
    takes_attachments = False
    destroys = False
    reaches_others = False
    """Whether anyone but the account's users can notice it."""

    default_mode = Mode.ASK
    is_read = False
    varying_fields: ClassVar[set[str]] = set()
    """Fields of the content that differ between equal proposals, such as a fresh Message-ID."""

    def prepare(self, caller: Caller, arguments: ArgumentsT) -> Proposal[ContentT]:
        """Resolves references and freezes the exact content, or raises a Refusal. It may use the network."""
        raise NotImplementedError

    def facts(self, content: ContentT) -> dict[str, Any]:
        """What rules match on: `recipients` (bare addresses) and `folder`."""
        return {}

    def preview(self, action: Action, content: ContentT) -> dict[str, Any]:
        """What `preview_template` gets beside `action` and `content`."""
        return {}

    def file(self, action: Action, content: ContentT, key: str) -> File:
        """An attachment for the reviewer to download."""
        raise Refusal("not_found", "There is no such file.")

    def form(self, action: Action, content: ContentT, data: Any = None, files: Any = None) -> BaseForm | None:
        """The edit form, bound if `data` is given; None if this kind cannot be edited."""
        return None

    def edit(self, caller: Caller, action: Action, content: ContentT, form: Any) -> Proposal[ContentT]:
        """The proposal that a valid form describes, checked as `prepare` checks, or a Refusal."""
        raise NotImplementedError

    def editable(self, content: ContentT) -> dict[str, Any]:
        """The JSON values, by argument name, whose changes the agent is told of."""
        return content.model_dump(mode="json", by_alias=True, exclude=self.varying_fields)

    def execute(self, attempt: Attempt[ContentT]) -> Outcome:
        """Does it. A Refusal raised before the point of no return fails it, or retries if the link was at fault."""
        raise NotImplementedError

    def can_undo(self, action: Action, content: ContentT) -> bool:
        return False

    def undo(self, caller: Caller, action: Action, content: ContentT) -> tuple[str, Proposal[Any]]:
        """The name of the kind, and the proposal, that takes back a finished action."""
        raise NotImplementedError


KINDS: dict[str, ActionKind[Any, Any]] = {}
