"""How agents find connectors and their tools. No upstream tool ever enters our own list of tools."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import UUID

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.cursors import page_of
from ironbrain.catalog.fitting import size
from ironbrain.catalog.registry import Effect, operation
from ironbrain.catalog.schemas import Page, Paged, ReadArguments, Result, Schema, Untrusted, WriteArguments
from outbox.models import Mode
from outbox.policy import Policy

from . import connecting
from .access import NamesConnector, access_own_connector, named_connectors
from .actions import calling, managing  # noqa: F401
from .models import KIND, Connector, Tool
from .offers import offered_tools, search, setting_for

ROOM_FOR_SCHEMAS = 30_000


class ListConnectors(ReadArguments, Paged):
    account_id: SkipJsonSchema[UUID | None] = None


class ListTools(NamesConnector, ReadArguments, Paged):
    query: str = Field("", max_length=200, description="Words in the name or description")


class Refresh(WriteArguments):
    connector_id: str = Field(min_length=1, max_length=200, description="Its id or name")


class ConnectorSummary(Result):
    id: UUID
    name: str
    host: str | None = None
    auth: str
    tool_count: int
    held_count: int
    new_count: int
    problem: str | None = None
    hint: str | None = None


class ToolSummary(Schema):
    connector_id: UUID
    name: str
    title: str | None = None
    description: str
    input_schema: dict[str, Any] | None = None
    output_schema: dict[str, Any] | None = None
    hitl_mode: Mode
    confidence_threshold: float | None = None
    held: bool | None = None
    note: str | None = None


class ConnectorPage(Page[ConnectorSummary]):
    pass


class ToolPage(Untrusted, Page[ToolSummary]):
    total_count: int


@operation("GET connectors", scope=KIND, account_kind=KIND)
def list_connectors(caller: Caller, arguments: ListConnectors) -> ConnectorPage:
    """The other MCP servers that you can use through Ironbrain."""
    connectors = list(Connector.objects.filter(pk__in=[account.id for account in caller.accounts_of(KIND)]))
    summaries = sorted(_summaries(connectors), key=_by_name)
    return ConnectorPage(**page_of(summaries, arguments, "connectors", _by_name, lambda summary: summary))


def _by_name(summary: ConnectorSummary) -> tuple[str, str]:
    return summary.name, summary.id.hex


def _named(caller: Caller, arguments: ListTools) -> Sequence[ConnectedAccount]:
    return named_connectors(caller, arguments.wanted)


@operation("GET connectors/tools", scope=KIND, account_kind=KIND, reads=_named)
def list_connector_tools(caller: Caller, arguments: ListTools) -> ToolPage:
    """The tools of one connector or of all, with their schemas, for enqueue_mcp_tool."""
    tools = offered_tools().filter(connector__in=[account.id for account in _named(caller, arguments)])
    found = search(tools.defer("latest_json").prefetch_related("connector"), arguments.query)
    describe = partial(_describe, Policy(caller.organization.id), caller)
    page = page_of(found, arguments, "connector tools", lambda ranked: ranked[0], lambda ranked: describe(ranked[1]))
    return ToolPage(**page, total_count=len(found))


def _list_anew(caller: Caller, arguments: Refresh) -> Refresh:
    connecting.check(caller, access_own_connector(caller, arguments.connector_id))
    return arguments


def _recall(caller: Caller, connector_id: UUID) -> ConnectorSummary:
    return _summaries([access_own_connector(caller, str(connector_id))])[0]


@operation(
    "POST connectors/{connectorId}/refresh",
    effect=Effect.WRITES,
    scope=managing.SCOPE,
    permission=Permission.CONNECT,
    account_kind=KIND,
    prepare=_list_anew,
    recall=_recall,
)
def refresh_connector(caller: Caller, arguments: Refresh) -> ConnectorSummary:
    """Ask a connector for its tools again. New and changed ones wait until your user accepts them."""
    return _summaries([access_own_connector(caller, arguments.connector_id)])[0]


def _summaries(connectors: list[Connector]) -> list[ConnectorSummary]:
    tools = Tool.objects.filter(connector__in=connectors).defer("latest_json", "pinned_json")
    counts = Counter((tool.connector_id, tool.state) for tool in tools if tool.is_offered or not tool.pinned_digest)
    states = Tool.State.READY, Tool.State.HELD, Tool.State.NEW
    return [_summary(c, *(counts[c.id, state] for state in states)) for c in connectors]


def _summary(connector: Connector, ready: int, held: int, new: int) -> ConnectorSummary:
    return ConnectorSummary(
        id=connector.id,
        name=connector.name,
        host=connector.host or None,
        auth=connector.auth,
        tool_count=ready,
        held_count=held,
        new_count=new,
        problem=connector.problem or None,
        hint=f"It needs its owner at {connector.page_url}." if held or new or connector.problem else None,
    )


def _describe(policy: Policy, caller: Caller, tool: Tool) -> ToolSummary:
    setting = setting_for(policy, caller, tool)
    summary = ToolSummary(
        connector_id=tool.connector_id,
        name=tool.name,
        title=tool.title or None,
        description=tool.description,
        input_schema=tool.definition["inputSchema"],
        output_schema=tool.definition.get("outputSchema"),
        hitl_mode=setting.mode,
        confidence_threshold=setting.threshold if setting.mode == Mode.ALLOW_AUTO else None,
        held=tool.state == Tool.State.HELD or None,
    )
    if size(summary) > ROOM_FOR_SCHEMAS:
        summary.output_schema = None
    if size(summary) > ROOM_FOR_SCHEMAS:
        summary.input_schema, summary.note = None, "Its schema is too large to show. Arguments are still checked."
        summary.description = summary.description[:4000]
    return summary
