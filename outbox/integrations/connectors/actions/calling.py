"""`enqueue_mcp_tool`."""

from __future__ import annotations

import json
import time
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from django.db.models import CharField, UUIDField
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field, field_validator

from ironbrain.accounts.access import Caller, specific
from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared
from outbox import invisible, output
from outbox.attempts import Attempt, Outcome, unknown
from outbox.kinds import ActionArguments, ActionKind, Proposal
from outbox.models import Action, Mode, Status
from outbox.proposals import action_kind

from .. import pins
from ..access import NamesConnector, access_connector, load_connector
from ..models import CALL_KIND, KIND, Connector, Tool
from ..offers import offered_tools
from ..upstream.failures import Failure, Fate
from ..upstream.pool import with_kept_session
from .fields import ArgumentsForm, arguments_of
from .results import outcome_of

if TYPE_CHECKING:
    from ..upstream.sessions import Session

# In a run of calls that a rule allows, one comparison with the pins serves for this long.
LISTING_SERVES = timedelta(seconds=10)

_offered_tool = Prepared(
    lambda connector, name: offered_tools().filter(connector=connector, name=name).defer("latest_json"),
    connector=UUIDField(),
    name=CharField(),
)


class CallArguments(ActionArguments, NamesConnector):
    tool: str = Field(min_length=1, max_length=pins.LONGEST_NAME)
    arguments: dict[str, Any] = Field(default_factory=dict, description="As the tool's inputSchema says")

    @field_validator("arguments")
    @classmethod
    def _plain_json(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        json.dumps(arguments, allow_nan=False)
        return arguments


class Call(BaseModel):
    connector: str
    place: str
    destination: str
    tool: str
    digest: str
    description: str
    input_schema: dict[str, Any]
    claims_read_only: bool
    arguments: dict[str, Any]


@action_kind
class CallTool(ActionKind[CallArguments, Call]):
    name = CALL_KIND
    label = _("Call a connector's tool")
    icon = "plug"
    account_kind = KIND
    content = Call
    preview_template = "connectors/call.html"
    route = "POST connectors/calls"
    description = (
        "Propose a call to a tool from list_connector_tools. If it is allowed and quick, the result comes at once;"
        " else get_action gives it."
    )
    arguments = CallArguments
    scope = "connectors:write"
    destroys = reaches_others = loosened_per_tool = True

    def prepare(self, caller: Caller, arguments: CallArguments) -> Proposal[Call]:
        connector = access_connector(caller, arguments.wanted)
        tool = _callable_tool(connector, arguments.tool)
        call = Call(
            connector=connector.name,
            place=connector.place,
            destination=connector.destination,
            tool=tool.name,
            digest=tool.pinned_digest,
            description=tool.description,
            input_schema=tool.definition["inputSchema"],
            claims_read_only=tool.claims_read_only,
            arguments=arguments.arguments,
        )
        return _proposal(connector, call)

    def facts(self, content: Call) -> dict[str, Any]:
        return {"tool": content.tool}

    def preview(self, action: Action, content: Call) -> dict[str, Any]:
        given = [argument for argument in arguments_of(content.input_schema, content.arguments) if argument.is_given]
        if action.status in (Status.PENDING, Status.APPROVED) and action.account_id:
            try:
                _require_as_proposed(load_connector(action.account_id), content)
            except Refusal as obstacle:
                return {"arguments": given, "obstacle": obstacle}
        return {"arguments": given}

    def form(self, action: Action, content: Call, data: Any = None, files: Any = None) -> ArgumentsForm | None:
        arguments = arguments_of(content.input_schema, content.arguments)
        return ArgumentsForm(arguments, data) if arguments else None

    def edit(self, caller: Caller, action: Action, content: Call, form: ArgumentsForm) -> Proposal[Call]:
        return _proposal(load_connector(action.account_id), content.model_copy(update={"arguments": form.values}))

    def editable(self, content: Call) -> dict[str, Any]:
        return {f"arguments.{name}": value for name, value in content.arguments.items()}

    def execute(self, attempt: Attempt[Call]) -> Outcome:
        connector = specific(attempt.account, Connector)
        _require_same_address(connector, attempt.content)
        try:
            return with_kept_session(connector, partial(_call, attempt, connector))
        except Failure as failure:
            if attempt.action.may_have_happened:
                return unknown(
                    Refusal(failure.code, failure.message, _("The tool may have run. It is not called again."))
                )
            raise


def _proposal(connector: Connector, call: Call) -> Proposal[Call]:
    from .checking import check_arguments  # The library is large, and many installations have no connector.

    check_arguments(call.input_schema, call.arguments)
    summary = ", ".join(
        f"{name}: {json.dumps(value, ensure_ascii=False)[:100]}" for name, value in call.arguments.items()
    )
    title = f"{call.tool} · {call.connector}"
    return Proposal(account=connector, content=call, title=title, summary=invisible.strip(summary[:400]))


def _call(attempt: Attempt[Call], connector: Connector, session: Session) -> Outcome:
    if not _listing_serves(attempt.action, session):
        _compare_with_pins(connector, session)
    _require_as_proposed(connector, attempt.content)
    attempt.point_of_no_return()
    try:
        answer = session.call_tool(attempt.content.tool, attempt.content.arguments)
    except Failure as failure:
        if not failure.may_have_run:
            attempt.checkpoint()
        raise
    outcome = outcome_of(answer, session.target.scrubber)
    note = partial(output.note_read, attempt.action, outcome.text, outcome.result, asked=attempt.content.arguments)
    return replace(outcome, note=note)


def _listing_serves(action: Action, session: Session) -> bool:
    """Never for a call that waited for a person. Nor for a program, where listing also shows that it is alive."""
    is_immediate = action.ruling["mode"] != Mode.ASK and timezone.now() - action.created_at < LISTING_SERVES
    is_recent = time.monotonic() - session.listed_at < LISTING_SERVES.total_seconds()
    return is_immediate and is_recent and not session.target.program


def _compare_with_pins(connector: Connector, session: Session) -> None:
    started = time.monotonic()
    try:
        pins.note_listing(connector, session.list_tools())
    except Failure as failure:
        # A kept session may have died unnoticed, and listing again does no harm.
        if failure.fate is Fate.UNCERTAIN:
            failure.fate = Fate.SESSION_LOST
        raise
    session.listed_at = started


def _callable_tool(connector: Connector, name: str) -> Tool:
    tool = _offered_tool.first(connector=connector.id, name=name)
    if tool is None:
        raise Refusal(
            "not_found", gettext("The connector offers no such tool."), "list_connector_tools shows its tools."
        )
    if tool.state == Tool.State.HELD:
        raise Refusal(
            "tool_held",
            gettext("The server has changed this tool since it was accepted, so it is held."),
            _("The connector's owner can look at the change and accept it at %(page_url)s.")
            % {"page_url": connector.page_url},
        )
    return tool


def _require_same_address(connector: Connector, call: Call) -> None:
    if connector.destination != call.destination:
        raise Refusal("conflict", gettext("The connector's address has changed since this was proposed."))


def _require_as_proposed(connector: Connector, call: Call) -> None:
    _require_same_address(connector, call)
    if _callable_tool(connector, call.tool).pinned_digest != call.digest:
        message = gettext("The tool's definition has changed since this was proposed.")
        raise Refusal("conflict", message, "Read it anew with list_connector_tools.")
