"""The examples of the pages on the API, inboxes and IServ, and the commands that any page names."""

import json
import re
import subprocess

from django.core.management import get_commands, load_command_class

from outbox.bounds import read_bound
from outbox.integrations.inboxes.stream.family import INBOXES
from outbox.times import read_time
from tests.lab.environment import CHECKOUT
from tests.manual import pages
from tests.outbox.integrations.inboxes.office import save
from tests.outbox.integrations.iserv.conftest import account, make_school, school  # noqa: F401


def test_the_curl_lines(live_server, owner):
    (script,), token = pages.blocks("api", "sh"), owner.agent().token
    script = script.replace("http://localhost:8000", live_server.url).replace("curl -s", "echo; curl -s --noproxy '*'")
    printed = subprocess.check_output(["sh", "-c", f"TOKEN={token}\n{script}"], text=True)
    listing, capabilities = map(json.loads, printed.strip().splitlines())
    assert [tool["name"] for tool in listing["result"]["tools"]] == capabilities["tools"] != []


def test_the_pipe_into_an_inbox(live_server, owner):
    inbox, agent = save(INBOXES, owner, name="Pipe"), owner.agent("inbox/emails:write")
    (script,) = pages.blocks("inboxes", "sh")
    script = script.replace("https://ironbrain.example.org", live_server.url).replace("INBOX_ID", str(inbox.id))
    script = script.replace("curl", "curl -s --noproxy '*'")
    printed = subprocess.check_output(["sh", "-c", f"TOKEN={agent.token}\n{script}"], input=b"Subject: Piped\n\nHi\n")
    assert agent.call("emails_get", emailId=json.loads(printed)["id"])["subject"] == "Piped"
    assert subprocess.run(["sh", "-c", script], input=b"", capture_output=True, check=False).returncode == 75


def test_the_spellings_of_times(owner):
    anywhere, in_bounds = (re.findall("`(.+?)`", row[1]) for row in pages.table("api", "Where"))
    assert len({read_time(each, owner.person.zone, "start") for each in anywhere}) == 2
    assert all(read_bound(each, owner.person.zone, "since") for each in anywhere + in_bounds)


def test_the_batch_of_iserv_reads(owner, account):  # noqa: F811
    (arguments,) = map(json.loads, pages.blocks("iserv", "json"))
    assert [item["ok"] for item in owner.agent().call("iserv_read_many", **arguments)["items"]] == [True, True]


def mentions():
    for path in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]:
        text = path.read_text().replace("\\\n", "")
        yield from re.findall(r"(?m)(?:^|`)ironbrain ([a-z]+)([^`#\n]*)", text)


def test_every_command_and_option_that_the_manual_names_exists():
    commands = get_commands()
    for name, rest in mentions():
        usage = load_command_class(commands[name], name).create_parser("ironbrain", name).format_help()
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", usage)), name


def test_the_manual_lists_every_command_of_ours():
    ours = {name for name, app in get_commands().items() if app.startswith(("ironbrain.", "outbox."))}
    listed = " ".join(row[0] for row in pages.table("running", "Command"))
    assert ours - {"migrate"} <= set(re.findall(r"`(?:ironbrain )?(\w+)", listed))
