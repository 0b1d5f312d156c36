"""The official TypeScript SDKs and the official conformance suite, against a real server."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from outbox.demo.servers import HOST, free_port
from tests.lab.background import eventually
from tests.lab.environment import CHECKOUT

FOLDER = Path(__file__).parent / "node"
BOTH_ERAS = ["tools-list", "resources-list", "prompts-list", "completion-complete", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": [*BOTH_ERAS, "server-initialize", "ping"],
    "2026-07-28": [
        *BOTH_ERAS,
        "caching",
        "http-header-validation",
        "sep-2164-resource-not-found",
        "server-sse-multiple-streams",
        "input-required-result-unsupported-methods",
        "server-stateless",
    ],
}


def node(*arguments):
    program = FOLDER / "node_modules/.bin/node"
    assert program.exists(), f"The tests need their npm packages: npm ci --prefix {FOLDER}"
    done = subprocess.run([program, *arguments], cwd=FOLDER, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("sdk", "version"), [("1", "2025-11-25"), ("2", "2025-11-25"), ("2-auto", "2026-07-28")])
def test_the_sdk_lists_and_calls_tools_and_is_offered_the_review_page(platform, sdk, version):
    seen = json.loads(node("list_and_call.js", sdk, platform.mcp_url, platform.token))

    assert seen["version"] == version
    assert {"whoami", "enqueue_send_email"} <= set(seen["tools"])
    assert seen["whoami"]["authenticated"]
    assert (seen["action"]["status"], seen["action"]["reviewUrl"]) == ("pending_freigabe", seen["offered"])


@pytest.fixture(scope="module")
def signed_url(platform):
    port = free_port()
    granian = [sys.executable, "-m", "granian", "--interface=wsgi", f"--host={HOST}", f"--port={port}", "--no-ws"]
    command = [*granian, "--blocking-threads=4", "--workers-kill-timeout=1", "tests.mcpserver.signed_wsgi:application"]

    def is_ready():
        try:
            return httpx2.get(f"http://{HOST}:{port}/healthz").is_success
        except httpx2.TransportError:
            return False

    with subprocess.Popen(command, cwd=CHECKOUT, env=platform.environment | {"TOKEN": platform.token}) as server:
        try:
            eventually(is_ready, seconds=120)
            yield f"http://{HOST}:{port}/api/mcp"
        finally:
            server.terminate()


@pytest.mark.parametrize(("version", "scenario"), [(version, s) for version, all in SCENARIOS.items() for s in all])
def test_conformance(signed_url, version, scenario):
    options = ["--url", signed_url, "--spec-version", version, "--scenario", scenario]

    report = node("node_modules/.bin/conformance", "server", *options, "--expected-failures", "baseline.yml")

    assert re.search(r"Passed: [1-9]", report), report
