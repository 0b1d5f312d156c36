"""What an integration supplies for each operation with an outside effect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar
from uuid import UUID

from django.forms import BaseForm
from django.utils.translation import gettext as _
from pydantic import BaseModel

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Claims, WriteArguments
from outbox.inspection import copies, recipients, texts
from outbox.models import Action, Mode
from outbox.reads import Glimpse
from outbox.warnings import Finding, Outgoing

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from outbox.attempts import Attempt, Outcome


class ActionArguments(WriteArguments, Claims):
    replaces_action_id: UUID | None = None


ArgumentsT = TypeVar("ArgumentsT", bound=ActionArguments)
ContentT = TypeVar("ContentT", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class Proposal(Generic[ContentT]):
    account: ConnectedAccount | None
    """None only for a kind without `account_kind`; the action then belongs to the agent's person."""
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


@dataclass(frozen=True)
class Contribution:
    item: str
    glimpse: Glimpse
    is_subject: bool
    """It is the one that the action answers or forwards."""
    is_ours: bool
    is_new: bool
    is_cut: bool


@dataclass(frozen=True)
class Conversation:
    source: str
    contributions: list[Contribution]
    """The latest first."""
    left_out: int


class ActionKind(Generic[ArgumentsT, ContentT]):
    """Subclass it, and decorate the subclass with `outbox.proposals.action_kind`."""

    name: str
    label: StrOrPromise
    icon = "outbox"
    account_kind = ""
    content: type[ContentT]
    preview_template: str

    # The tool. A kind without a route has none, and serves only to undo another.
    route = ""
    description = ""
    arguments: type[ArgumentsT]
    scope = ""
    permission = Permission.PROPOSE
    feature = ""
    always_listed = False
    takes_attachments = False
    destroys = False
    reaches_others = False
    """Whether anyone but the account's users can notice it."""

    tidies = False
    """It only files or marks, and can be undone. What one agent has waiting of these is one review."""

    default_mode = Mode.ASK
    loosened_per_tool = False
    """Only a rule that names the account and the upstream tool can let it run without asking."""
    always_asks = False
    """No rule can let it run without asking, because it changes what agents can reach."""
    amounts_to: tuple[str, ...] = ()
    """Other kinds whose `Deny`, two approvers and daily caps it must be no way round. See `facts_as`."""
    asks_with_them = ""
    """If it also asks whenever one of those would: the reason to give."""
    runs_despite_problem = False
    """It does not wait for the account's login to be repaired."""
    rule_conditions: tuple[str, ...] | None = None
    """Which of its `facts` a rule can name. By default the tool, or else the recipients of what reaches others.

    A kind that can do without recipients also lists `no_recipients`.
    """
    target_type = ""
    """The sort of place within an account that it acts on, such as a room. A rule can then name one."""
    is_read = False
    varying_fields: ClassVar[set[str]] = set()
    """Fields of the content that differ between equal proposals, such as a fresh Message-ID."""

    @property
    def tool_name(self) -> str:
        return f"enqueue_{self.name}"

    def prepare(self, caller: Caller, arguments: ArgumentsT) -> Proposal[ContentT]:
        """Resolves references and freezes the exact content, or raises a Refusal. It may use the network."""
        raise NotImplementedError

    def facts(self, content: ContentT) -> dict[str, Any]:
        """What rules match on: `recipients` (bare addresses), `folder` or `folders`, `tool`, and `target_facts`."""
        return {}

    def facts_as(self, kind: str, facts: Mapping[str, Any]) -> Mapping[str, Any] | None:
        """Its facts as one of the kinds that it `amounts_to`; None if this action is no such thing."""
        return facts

    def target_facts(self, id: object, name: str) -> dict[str, str]:
        """The facts for one place. Rules match its id, since others can choose a name."""
        return {"target": f"{self.target_type}:{id}", "target_name": name}

    def preview(self, action: Action, content: ContentT) -> dict[str, Any]:
        """What `preview_template` gets beside `action` and `content`."""
        return {}

    def needs_closer_look(self, action: Action, content: ContentT) -> bool:
        """Whether one key is too little to confirm it, even without a warning."""
        return self.always_asks

    def listed_title(self, title: str) -> str:
        """Title and summary are stored in English. A kind that words them itself translates them here."""
        return title

    def listed_summary(self, summary: str) -> str:
        return summary

    def outgoing(self, content: ContentT) -> Outgoing | None:
        """What the common warnings look at; None if nobody else gets to see it."""
        addresses = self.facts(content).get("recipients")
        if not self.reaches_others or addresses == []:
            return None
        return Outgoing(recipients=addresses or (), text=texts.flattened(self.editable(content)))

    def warnings(self, action: Action, content: ContentT) -> list[Finding]:
        """Worked out at each proposal and edit, before `action` is saved, so it has to be quick."""
        outgoing = self.outgoing(content)
        return self.inspect(action, content, outgoing, recipients.Circle.of(action, outgoing)) if outgoing else []

    def inspect(
        self, action: Action, content: ContentT, outgoing: Outgoing, circle: recipients.Circle
    ) -> list[Finding]:
        """The warnings that all kinds share."""

        def text_of(stored: str) -> str:
            earlier = self.outgoing(self.content.model_validate_json(stored))
            return earlier.text if earlier else ""

        return [
            *recipients.check(action, outgoing, circle),
            *texts.check(outgoing, circle.knows_domain),
            *(copies.check(action, self.facts(content), outgoing.text, text_of) if self.reaches_others else ()),
        ]

    def news(self, action: Action, content: ContentT) -> list[Finding]:
        """What has happened since the proposal, as far as is known without asking a server."""
        return []

    def recheck(self, action: Action, content: ContentT) -> list[Finding]:
        """The news just before it runs. One that the approver has not seen asks again."""
        return self.news(action, content)

    def conversation(self, caller: Caller, action: Action, content: ContentT) -> Conversation | None:
        """The thread that it answers or forwards, if this person may see that."""
        return None

    def secret_form(self, action: Action, content: ContentT, data: Any = None) -> BaseForm | None:
        """A form with the one field `secret`, shown beside Confirm. Its value reaches `execute` and no revision."""
        return None

    def file(self, action: Action, content: ContentT, key: str) -> File:
        """An attachment for the reviewer to download."""
        raise Refusal("not_found", _("There is no such file."))

    def form(self, action: Action, content: ContentT, data: Any = None, files: Any = None) -> BaseForm | None:
        """The edit form, bound if `data` is given; None if this kind cannot be edited."""
        return None

    def edit(self, caller: Caller, action: Action, content: ContentT, form: Any) -> Proposal[ContentT]:
        """The proposal that a valid form describes, checked as `prepare` checks, or a Refusal."""
        raise NotImplementedError

    def editable(self, content: ContentT) -> dict[str, Any]:
        """The JSON values, by argument name, whose changes the agent is told of."""
        return content.model_dump(mode="json", by_alias=True, exclude=self.varying_fields)

    def compared(self, content: ContentT) -> dict[str, Any]:
        """The same for a reviewer who is shown what changed, in their language."""
        return self.editable(content)

    def execute(self, attempt: Attempt[ContentT]) -> Outcome:
        """Does it. A Refusal raised before the point of no return fails it, or retries if the link was at fault."""
        raise NotImplementedError

    def can_undo(self, action: Action, content: ContentT) -> bool:
        return False

    def undo(self, caller: Caller, action: Action, content: ContentT) -> tuple[str, Proposal[Any]]:
        """The name of the kind, and the proposal, that takes back a finished action."""
        raise NotImplementedError


KINDS: dict[str, ActionKind[Any, Any]] = {}
