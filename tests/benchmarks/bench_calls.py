"""What every call pays: a trivial tool, and the list of tools."""

import json

from tests.benchmarks.rows import at_most, better, medians_ms


def run(bench):
    provider, calendar = bench.provider(), bench.caldav()
    calendar.add_calendar("Work")
    installation, ours = bench.ours(provider)
    installation.addcalendar(calendar.url, calendar.user, calendar.password)
    peer = bench.peer(provider)
    rounds = {"runs": bench.size(500), "warm_up": 30}

    times = medians_ms(lambda: ours.call("whoami"), lambda: peer.call("list_available_accounts"), **rounds)
    yield better("A trivial tool call", *times, times=2)

    times = medians_ms(lambda: ours.request("tools/list"), lambda: peer.request("tools/list"), **rounds)
    yield better("`tools/list`", *times, times=2)

    our_tools, peer_tools = (wire.request("tools/list")["tools"] for wire in (ours, peer))
    yield better("`tools/list`, per tool", bytes_per_tool(our_tools), bytes_per_tool(peer_tools), times=2, unit="bytes")
    yield at_most("Tools listed with mail and calendar", len(our_tools), 40, "tools")


def bytes_per_tool(tools):
    return len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode()) / len(tools)
