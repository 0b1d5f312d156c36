from contextlib import ExitStack

import pytest

from outbox import rules
from outbox.integrations.connectors import connecting
from outbox.integrations.connectors.connecting import Token
from tests.cast import work
from tests.outbox.integrations.connectors.servers import Upstream


@pytest.fixture
def make_upstream():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Upstream(**options))


@pytest.fixture
def upstream(make_upstream, request):
    return make_upstream(era=getattr(request, "param", "modern"))


@pytest.fixture
def connect(owner):
    def connect(url, secret="", header="", name="Notes"):
        return connecting.add_remote(owner.caller, name=name, url=url, token=Token.read(secret, header))

    return connect


@pytest.fixture
def connector(connect, upstream):
    return connect(upstream.url)


@pytest.fixture
def agent(owner):
    return owner.agent("connectors:write")


@pytest.fixture
def manager(owner):
    return owner.agent("connectors:write", "connectors:manage")


@pytest.fixture
def allow(owner):
    return lambda connector, tool, mode="AllowAlways": rules.set_mode(
        owner.caller, "mcp_tool", mode, account=connector, tool=tool
    )


@pytest.fixture
def run(owner, agent):
    """Proposes a call, has it confirmed if it asks, lets the worker run, and gives what the agent then learns."""

    def run(tool, /, **arguments):
        action = agent.call("enqueue_mcp_tool", tool=tool, arguments=arguments)
        if action["status"] == "pending_freigabe":
            owner.confirm(action)
        work()
        return agent.call("get_action", actionId=action["id"])

    return run
