"""How operations, resources and prompts are declared. Every surface is generated from these."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeVar, get_type_hints
from uuid import UUID

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Arguments, ReadArguments, Result

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


class Effect(Enum):
    READS = "reads"
    WRITES = "writes"
    DESTROYS = "destroys"


@dataclass(frozen=True, kw_only=True, eq=False)
class Operation:
    name: str
    description: str
    input: type[Arguments]
    output: type[Result]
    run: Callable[[Caller, Any], Result]
    """A write runs in a transaction and returns a result with an `id`."""
    route: str
    """The method and the path below /api/, such as "GET mail/emails/{emailId}"."""
    effect: Effect = Effect.READS
    scope: str = ""
    permission: Permission = Permission.READ
    check: Callable[[Caller], Refusal | None] | None = None
    """A further condition for being listed and being called."""
    listed: Callable[[Caller], bool] | None = None
    """A further condition for being listed, though not for being called."""

    account_kind: str = ""
    feature: str = ""
    """The operation is listed only with an account of `account_kind` that has this set up."""
    always_listed: bool = False
    in_person: bool = False
    """A signed-in person can call it over REST too."""
    over_mcp: bool = True
    takes_attachments: bool = False

    reads: Callable[[Caller, Any], Sequence[ConnectedAccount]] | None = None
    """Which accounts a read draws on, if not those that `accountId` selects. `run` can reach no other."""
    batches_reads: bool = False
    """It passes other reads to the gate, one by one."""
    preview_template: str = ""
    """Shows a held read's `result` to the reviewer, in place of the plain listing."""

    prepare: Callable[[Caller, Any], Any] | None = None
    """A write's slow part, before its transaction. `run` gets what this returns in place of the arguments."""
    finish: Callable[[Caller, Any], Result] | None = None
    """Runs after a write's commit, and may bring its result up to date."""
    recall: Callable[[Caller, UUID], Result] | None = None
    """A write's result by its id, for a repeated idempotency key."""

    @property
    def is_gated(self) -> bool:
        """Whether this reads an account, and so can be held or denied."""
        return issubclass(self.input, ReadArguments)


@dataclass(frozen=True, kw_only=True)
class Resource:
    """An operation's result under a URI. The URI's `{placeholders}` are arguments of the operation."""

    uri: str
    name: str
    description: str
    operation: str
    complete: Callable[[Caller, str], list[str]] | None = None


@dataclass(frozen=True, kw_only=True)
class PromptArgument:
    name: str
    description: str
    required: bool = False
    complete: Callable[[Caller, str], list[str]] | None = None
    """Suggestions for what was typed so far. It reads accounts only through `calls.peek`."""


@dataclass(frozen=True, kw_only=True)
class Prompt:
    name: str
    title: str
    description: str
    needs: Sequence[str]
    """The operations that a caller must be offered to see this prompt."""
    text: Callable[[Caller, dict[str, str]], str]
    arguments: Sequence[PromptArgument] = ()


OPERATIONS: dict[str, Operation] = {}
RESOURCES: list[Resource] = []
PROMPTS: list[Prompt] = []


def declare(declaration: Operation | Resource | Prompt) -> None:
    if isinstance(declaration, Resource):
        RESOURCES.append(declaration)
    elif isinstance(declaration, Prompt):
        PROMPTS.append(declaration)
    elif OPERATIONS.setdefault(declaration.name, declaration) is not declaration:
        raise ValueError(f"{declaration.name} is declared twice")


def operation(route: str, **options: Any) -> Callable[[FunctionT], FunctionT]:
    """Declares `def name(caller, arguments: Input) -> Output`; its docstring is what agents are told."""

    def declare_function(function: FunctionT) -> FunctionT:
        hints = get_type_hints(function)
        declare(
            Operation(
                name=function.__name__,
                description=" ".join((inspect.getdoc(function) or "").split()),
                input=hints["arguments"],
                output=hints["return"],
                run=function,
                route=route,
                **options,
            )
        )
        return function

    return declare_function
