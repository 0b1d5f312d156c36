"""What `ironbrain-mcp` adds: the time to its first answer, and to each call."""

from tests.benchmarks.rows import at_most, median_ms, medians_ms
from tests.mcpserver.bridge.desktop import Desktop


def run(bench):
    installation = bench.installation()
    token = installation.addtoken()
    direct = installation.start().mcp(token)
    with Desktop(installation.url) as desktop:
        desktop.environment["IRONBRAIN_ACCESS_TOKEN"] = token
        direct.call("whoami")
        first_answer = median_ms(lambda: desktop.start().initialize(), runs=5, warm_up=1)
        yield at_most("`ironbrain-mcp`, first answer", first_answer, 1000)

        bridge = desktop.start().initialize()
        assert bridge.call("whoami")["authenticated"]
        rounds = {"runs": bench.size(500), "warm_up": 30}
        bridged, plain = medians_ms(lambda: bridge.call("whoami"), lambda: direct.call("whoami"), **rounds)
        yield at_most("`ironbrain-mcp`, added per call", bridged - plain, 3)
