"""Every operation as owner, teammate and outsider, over MCP and REST.

An operation joins by being declared. Its arguments come from the `examples.py` among its integration's tests, whose
`furnish(request, member, marker)` gives a member an account with content that holds the marker. It returns the
account and a dict of values: by argument name for what operations require, and by operation name for anything more.
"""

import json
from importlib import import_module

import pytest

from ironbrain.accounts.models import Membership, Organization, Permission
from ironbrain.accounts.scopes import ADMIN, CONFIRM, SCOPES, expand
from ironbrain.catalog.registry import OPERATIONS, Effect
from outbox.kinds import KINDS
from outbox.models import Action
from tests.lab.environment import PASSWORD

MARKER = "quokka"
EVERY_SCOPE = [scope for scope in SCOPES if scope != ADMIN]


def examples_of(operation):
    kinds = [kind for kind in KINDS.values() if kind.tool_name == operation.name]
    module = (type(kinds[0]) if kinds else operation.run).__module__.split(".")
    if module[:2] != ["outbox", "integrations"]:
        return import_module("tests.outbox.examples")
    return import_module(f"tests.outbox.integrations.{module[2]}.examples")


def arguments_for(operation, values):
    required = [field.alias for field in operation.input.model_fields.values() if field.is_required()]
    extra = values.get(operation.name, {})
    return {name: values[name] for name in required if name not in extra} | extra


def names_a_thing(arguments):
    """An `externalId` is each person's own key, so an equal one names nothing of another's."""
    return any(name.endswith(("Id", "Ids")) for name in arguments.keys() - {"externalId"})


def agent_for(member, operation, transport, scopes=EVERY_SCOPE):
    return member.agent(*([ADMIN] if operation.scope == ADMIN else scopes), transport=transport)


@pytest.fixture(params=sorted(OPERATIONS))
def operation(request):
    return OPERATIONS[request.param]


@pytest.fixture
def transports(operation):
    return ["mcp", "rest"] if operation.over_mcp else ["rest"]


@pytest.mark.promise(9, 10)
def test_an_operation_reaches_only_what_its_caller_may(request, operation, transports, owner, teammate, outsider):
    Organization.objects.update(allow_mcp_confirm=True)
    examples = examples_of(operation)
    account, values = examples.furnish(request, owner, MARKER)
    for other in (teammate, outsider):
        examples.furnish(request, other, "unrelated")

    for transport in transports:
        own = agent_for(owner, operation, transport)
        arguments = arguments_for(operation, values(own) if callable(values) else values)
        before = set(Action.objects.filter(owner=owner.person).values_list("id", "status"))
        for other in (teammate, outsider):
            if operation.scope == ADMIN and not other.caller.may(Permission.MANAGE):
                continue
            stranger = agent_for(other, operation, transport)
            answer = stranger.attempt(operation.name, **arguments)
            if MARKER not in json.dumps(arguments, default=str).lower():
                assert MARKER not in json.dumps(answer).lower()
            if names_a_thing(arguments):
                assert is_refused(answer), answer
            if "account_id" in operation.input.model_fields and operation.account_kind:
                assert stranger.refused(operation.name, **arguments | {"accountId": account.id})["code"] == "not_found"
        assert set(Action.objects.filter(owner=owner.person).values_list("id", "status")) == before

        if operation.scope and operation.scope != ADMIN:
            lesser = [scope for scope in EVERY_SCOPE if operation.scope not in expand([scope])]
            unscoped = agent_for(owner, operation, transport, lesser)
            assert unscoped.refused(operation.name, **arguments)["code"] == "forbidden"
            assert operation.name not in unscoped.tools()
        if operation.permission != Permission.READ:
            Membership.objects.filter(id=owner.membership.id).update(role="viewer")
            assert own.refused(operation.name, **arguments)["code"] == "forbidden"
            Membership.objects.filter(id=owner.membership.id).update(role="owner")

        if operation.effect is Effect.READS:
            answer = own.call(operation.name, **arguments)
        else:
            answer = own.call(operation.name, **arguments, idempotencyKey="once")
            assert own.call(operation.name, **arguments, idempotencyKey="once")["id"] == answer["id"]
        assert PASSWORD not in json.dumps(answer)
        if operation.is_gated:
            check_gate(owner, own, operation, arguments)


def is_refused(answer):
    """A batch may answer item by item."""
    return answer.get("error", {}).get("code") == "not_found" or ("notFound" in answer and not answer["items"])


def check_gate(owner, agent, operation, arguments):
    kind = f"read_{operation.account_kind}"
    owner.set_mode(kind, "Deny")
    assert agent.refused(operation.name, **arguments)["code"] == "denied_by_policy"
    owner.set_mode(kind, "Ask")
    held = agent.call(operation.name, **arguments)
    assert held["status"] == "pending_freigabe"
    assert MARKER not in json.dumps(held).lower()
    assert owner.browser().get(f"/outbox/{held['id']}").status_code == 200
    owner.confirm(held)
    grant = agent.call("get_action", actionId=held["id"])["grantToken"]
    assert "reviewUrl" not in agent.call(operation.name, **arguments, grantToken=grant)
    owner.set_mode(kind, "AllowAlways")


def test_whatever_reads_an_account_is_gated():
    reading = [operation for operation in OPERATIONS.values() if operation.effect is Effect.READS]
    guarded = {operation.account_kind for operation in reading if operation.is_gated}
    assert {"mail"} <= guarded
    assert [o.name for o in reading if o.account_kind in guarded and not o.is_gated] == []


def test_no_default_scope_confirms(owner):
    assert CONFIRM not in expand(owner.agent().row.scopes)
