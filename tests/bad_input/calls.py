"""What counts as a sound answer to any call."""

import json

from ironbrain.catalog.errors import Refusal
from outbox.models import Action, Status
from tests.cast import work


def rpc(agent, message, headers=None):
    """Posts any JSON, lone surrogates included."""
    response = agent.http.generic("POST", "/api/mcp", json.dumps(message), "application/json", headers=headers)
    assert response.status_code < 500
    if response.status_code == 202:
        return {}
    answer = json.loads(response.content.rpartition(b"\ndata: ")[2])
    assert len(answer.keys() & {"result", "error"}) == 1
    return answer


def call(agent, tool, /, **arguments):
    """A tool's result, or None if it was refused."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    result = rpc(agent, message).get("result")
    if result and result["isError"]:
        assert result["structuredContent"]["error"]["code"] != "internal_error"
    return result["structuredContent"] if result and not result["isError"] else None


def follow_through(owner, agent, answer):
    """What was accepted as a proposal can also be shown, carried out and reported."""
    if not (answer and "reviewUrl" in answer):
        return
    assert owner.browser().get(f"/outbox/{answer['id']}").status_code == 200
    if answer["status"] == Status.PENDING:
        try:
            owner.confirm(answer)
        except Refusal:  # It asks for a secret, or for a warning to be acknowledged.
            return
    work()
    assert (Action.objects.get(id=answer["id"]).error or {}).get("code") != "internal_error"
    assert call(agent, "get_action", actionId=answer["id"])
