"""The examples of the pages on mail, calendars, connectors and clients. Their hosts lead to the lab's servers."""

import io
import json
import re
import subprocess
import sys
from functools import partial

import pytest
from django.core.management import call_command

from ironbrain.accounts.models import Agent
from ironbrain.accounts.oauth.forms import presets
from ironbrain.accounts.oauth.setup_lines import setup_lines
from ironbrain.accounts.providers.presets import PRESETS
from ironbrain.accounts.scopes import OAUTH_SCOPES
from ironbrain.catalog.registry import OPERATIONS, PROMPTS, RESOURCES
from outbox.integrations.connectors.models import Connector
from tests.cast import AgentClient, join
from tests.ironbrain.network.outside import outside, server_context  # noqa: F401
from tests.lab.environment import PASSWORD
from tests.manual import pages
from tests.outbox.integrations.calendars.samples import ics, relay, site
from tests.outbox.integrations.connectors.servers import Upstream
from tests.outbox.integrations.connectors.test_everything import PROGRAM


@pytest.fixture
def robin(organization):
    return join(organization, "robin@example.org", "owner")


@pytest.fixture
def run(robin, monkeypatch):
    """Runs a page's `ironbrain` commands, with `replaced` in place of some words, and gives what they print."""
    monkeypatch.setattr("ironbrain.accounts.management.base.migrate", lambda: None)

    def run(name, replaced=None):
        printed = []
        for program, *words in pages.commands(name):
            if program == "ironbrain":
                monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\n"))
                printed.append(call_command(*((replaced or {}).get(word, word) for word in words)))
        return printed

    return run


def test_addmail(run, robin, outside, make_imap, make_imap_proxy, make_smtp):  # noqa: F811
    for address, imap_host, smtp_host, port, security in [
        ("robin@fastmail.com", "imap.fastmail.com", "smtp.fastmail.com", 465, "tls"),
        ("robin@example.org", "mail.example.org", "mail.example.org", 587, "starttls"),
    ]:
        outside.lead(imap_host, 993, make_imap_proxy(make_imap(address), context=server_context(imap_host)).port)
        outside.lead(smtp_host, port, make_smtp(security=security, context=server_context(smtp_host)).port)
    printed = run("providers")
    assert [(str(account.id), account.name, account.features) for account in robin.caller.accounts] == [
        (printed[0], "robin@fastmail.com", ["imap", "smtp"]),
        (printed[1], "robin@example.org", ["imap", "smtp"]),
    ]


def test_addcalendar(run, robin, outside, radicale, stack):  # noqa: F811
    (caldav := radicale.new_account("robin")).add_calendar("Work")
    for host, answer in [("cloud.example.org", partial(relay, caldav)), ("example.org", lambda _: (200, {}, ics()))]:
        outside.lead(host, 443, int(stack.enter_context(site(answer, server_context(host))).url.split(":")[2][:-1]))
    run("calendars")
    listed = robin.agent().call("list_calendars")["items"]
    assert {each["name"]: each["writable"] for each in listed} == {"Work": True, "example.org": False}


def test_addconnector(run, stack, settings, tmp_path):
    upstream, settings.DATA_DIR = stack.enter_context(Upstream()), tmp_path
    (configuration,) = map(json.loads, pages.blocks("connectors", "json"))
    configuration["mcpServers"]["files"] |= {"command": sys.executable, "args": ["-c", PROGRAM]}
    (tmp_path / "connectors.json").write_text(json.dumps(configuration))
    run("connectors", {"https://mcp.example.org/mcp": upstream.url})
    assert {each.name: each.tools.count() for each in Connector.objects.all()} == {"Notes": 2, "Files": 2}
    assert {headers["x-api-key"] for _method, headers in upstream.requests} == {PASSWORD}


def test_addtoken(run):
    (token,), row = run("clients"), Agent.objects.get()
    assert (row.name, row.scopes, round((row.expires_at - row.created_at).total_seconds() / 86400)) == (
        "Nightly script",
        ["mail"],
        30,
    )
    assert "whoami" in AgentClient(row, token, "mcp").tools()
    assert AgentClient(row, token, "rest").refused("whoami")["code"] == "unauthenticated"


def test_the_set_up_lines_are_those_of_the_product():
    shown, written = {line.client: line.text for line in setup_lines()}, dict(pages.table("clients", "Client"))
    assert written["Claude Code"] == f"`{shown['Claude Code']}`"
    for client in ("Cursor", "VS Code"):
        assert json.loads(written[client].split("`")[-2]) == json.loads(shown[client])


def test_the_stdio_line_can_be_pasted_as_it_is_on_the_servers_own_computer(settings):
    def command():
        return json.loads(setup_lines()[-1].text)["mcpServers"]["ironbrain"]["command"]

    assert "IRONBRAIN_API_BASE_URL" in subprocess.check_output([command(), "--help"], env={}, text=True)
    settings.PUBLIC_URL = "https://ironbrain.example.org"
    assert command() == "ironbrain-mcp"


def test_the_levels_of_access_are_those_of_the_consent_page():
    written, levels = dict(pages.table("clients", "Access")), presets(OAUTH_SCOPES)
    assert written["Read only"].strip("`").split() == levels["read"]
    assert written["Propose everything"].strip("`").split() == levels["propose"]


def test_the_resources_and_prompts_are_those_of_the_catalog():
    assert dict(pages.table("clients", "URI")) == {f"`{each.uri}`": f"`{each.operation}`" for each in RESOURCES}
    assert {row[0].strip("`").removesuffix("()") for row in pages.table("clients", "Prompt")} == {
        f"{each.name}({', '.join(argument.name for argument in each.arguments)})".removesuffix("()") for each in PROMPTS
    }


def test_the_providers_are_the_presets():
    written = {
        (imap if ":" in imap else f"{imap}:993", smtp, row[4] == "the provider")
        for row in pages.table("providers", "Provider")
        for imap, smtp in zip(row[1].split(", "), row[2].split(", "), strict=True)
    }
    assert written == {
        (each.imap_url.split("//")[1], each.smtp_url.split("//")[1], each.files_sent_copy) for each in PRESETS.values()
    }


@pytest.mark.parametrize("name", ["mail", "calendars", "connectors"])
def test_a_page_names_the_tools_of_its_integration(name):
    named = set(re.findall(r"`((?:enqueue|list|get|find|add|update|remove|refresh)_\w+)", pages.page(name)))
    kind = {"calendars": "calendar"}.get(name, name)
    assert {each.name for each in OPERATIONS.values() if each.scope.partition(":")[0] == kind} <= named
    assert named <= OPERATIONS.keys()
