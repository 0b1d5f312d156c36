"""The example integration, installed into a copy of the source as docs/extending.md says. Its board is scripted."""

import json
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.lab.background import eventually
from tests.lab.environment import CHECKOUT, new_folder
from tests.manual import pages
from tests.outbox.integrations.calendars.samples import site

EXAMPLE = CHECKOUT / "docs/example/board"
QUOTED = re.compile(r"\]\(example/board/(\S+)\)\n\n```\w+\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Board:
    def __init__(self):
        self.token, self.notes = "first-token-7Qx", ["The key is first-token-7Qx", "Lunch is at noon"]

    def __call__(self, request):
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, {}, ""
        if request.method == "POST":
            self.notes.append(json.loads(request.content)["text"])
        return 200, {}, json.dumps([{"id": number, "text": text} for number, text in enumerate(self.notes, 1)])


@pytest.fixture
def extended(make_installation, migrated_installation):
    source = new_folder("source")
    for folder in ("ironbrain", "outbox", "mcpserver", "templates", "docs/example"):
        shutil.copytree(CHECKOUT / folder, source / folder)
    settings, line = source / "ironbrain/settings.py", re.search("Add `(.+?)` to", pages.page("extending"))[1]
    settings.write_text(settings.read_text().replace('"outbox.demo",', f'{line} "outbox.demo",'))
    installation = make_installation(template=migrated_installation, cwd=source, PYTHONPATH=str(source))
    for program, *arguments in pages.commands("extending"):
        if program == "ironbrain":
            installation.run(*arguments)
        else:
            subprocess.run([program, *arguments], cwd=source, check=True)
    installation.adduser()
    return installation.start()


def test_the_page_quotes_every_file_as_it_is():
    files = [file for pattern in ("[a-z]*.py", "templates/*/*") for file in EXAMPLE.glob(pattern)]
    as_they_are = {file.relative_to(EXAMPLE).as_posix(): file.read_text() for file in files}
    assert dict(QUOTED.findall(pages.page("extending"))) == as_they_are


def test_the_files_that_it_points_to_exist():
    named = [row[2].strip("`") for row in pages.table("extending", "For")]
    roots = CHECKOUT, CHECKOUT / "outbox/integrations"
    assert named
    assert [name for name in named if not any((root / name).exists() for root in roots)] == []


def test_it_is_connected_read_proposed_to_edited_confirmed_and_repaired(extended, page, stack):
    board = Board()
    address = stack.enter_context(site(board)).url
    agent = extended.mcp(extended.addtoken("board:write"))
    extended.sign_in(page)
    metadata = page.request.get(f"{extended.url}/.well-known/oauth-authorization-server").json()
    assert "board:write" in metadata["scopes_supported"]

    page.goto(f"{extended.url}/connections")
    page.get_by_role("link", name="Connect Notice board").click()
    page.get_by_label("Address").fill(address)
    submit_token(page, "wrong")
    expect(page.get_by_text("does not accept the token")).to_be_visible()
    submit_token(page, board.token)
    expect(page.get_by_text("is connected.")).to_be_visible()
    account_page = page.url

    assert {"list_notes", "enqueue_pin_note"} <= {tool["name"] for tool in agent.request("tools/list")["tools"]}
    first = agent.call("list_notes", limit=1)
    assert first["items"] == [{"id": 1, "text": "The key is [secret]"}]
    assert agent.call("list_notes", cursor=first["nextCursor"])["items"] == [{"id": 2, "text": "Lunch is at noon"}]

    action = agent.call("enqueue_pin_note", text="<b>Cake</b> at three")
    page.goto(action["reviewUrl"])
    expect(page.locator(".plaintext")).to_have_text("<b>Cake</b> at three")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Note").fill("Cake at four")
    page.get_by_role("button", name="Save changes").click()
    assert len(board.notes) == 2
    page.get_by_role("button", name="Confirm").click()
    eventually(lambda: agent.call("get_action", actionId=action["id"])["status"] == "succeeded", seconds=120)
    done = agent.call("get_action", actionId=action["id"])
    assert (board.notes[2:], done["result"]) == (["Cake at four"], {"noteId": 3})
    assert done["edits"] == [{"field": "text", "before": "<b>Cake</b> at three", "after": "Cake at four"}]

    board.token = "second-token-7Qx"
    assert agent.request("tools/call", name="list_notes")["structuredContent"]["error"]["code"] == "auth_failed"
    page.goto(account_page)
    expect(page.get_by_text("until you repair it")).to_be_visible()
    submit_token(page, board.token)
    expect(page.get_by_text("is connected.")).to_be_visible()

    extended.run("shell", "--command", HOLD_READS)
    held = agent.call("list_notes")
    page.goto(held["reviewUrl"])
    expect(page.get_by_text("Lunch is at noon")).to_be_visible()
    page.get_by_role("button", name="Confirm").click()
    grant = eventually(lambda: agent.call("get_action", actionId=held["id"]).get("grantToken"))
    assert len(agent.call("list_notes", grantToken=grant)["items"]) == 3


HOLD_READS = """
from ironbrain.accounts.access import Caller
from outbox import rules
rules.set_mode(Caller(Membership.objects.get()), "read_board", "Ask")
"""


def submit_token(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_label("Token").press("Enter")
