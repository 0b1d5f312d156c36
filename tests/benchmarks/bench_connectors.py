"""What a call that a rule allows costs over calling the same server directly."""

import os

from tests.benchmarks.rows import Row, at_most, medians_ms, time_ms
from tests.lab.wire import Wire
from tests.outbox.integrations.connectors.servers import Upstream

ALLOW = """
from ironbrain.accounts.management.base import caller_named
from outbox.integrations.connectors.models import Connector
from outbox.rules import set_mode

connector = Connector.objects.get()
set_mode(caller_named(connector.owner.email), "mcp_tool", "AllowAlways", account=connector, tool="add_note")
"""
WARM_UP, RUNS = 5, 100


def run(bench):
    upstream, installation = bench.enter_context(Upstream(json_response=True)), bench.installation()
    installation.run("addconnector", "owner@example.test", "--name", "Notes", "--url", upstream.url)
    installation.run("shell", "--command", ALLOW)
    token = installation.addtoken("connectors:write")
    ours, direct = installation.start().mcp(token).initialize(), Wire(upstream.url).initialize()
    bench.callback(direct.close)

    def call():
        action = ours.call("enqueue_mcp_tool", tool="add_note", arguments={"title": f"Note {len(upstream.calls)}"})
        while not action["terminal"]:
            action = ours.call("get_action", actionId=action["id"], waitSeconds=25)
        assert action["result"]["text"] == "Done.", action

    first = time_ms(call)
    ours_ms, direct_ms = medians_ms(call, lambda: direct.call("add_note", title="Note"), runs=RUNS, warm_up=WARM_UP)
    assert len(upstream.calls) == 1 + 2 * (WARM_UP + RUNS)

    limit = 25 if os.environ.get("REDIS_URL") else 120
    yield at_most("Added to an allowed connector call", ours_ms - direct_ms, limit)
    yield Row("The first connector call after a start, which loads the client", first, "ms")
