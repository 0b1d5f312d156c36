"""An agent proposes an email, a person edits and confirms it in the browser, and it is delivered."""

import asyncio
import re
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.lab.background import eventually
from tests.lab.environment import CHECKOUT
from tests.lab.installation import LOGIN_PASSWORD, OWNER


def test_from_a_checkout(make_installation, imap, smtp, make_page):
    do_the_main_job(make_installation(), imap, smtp, make_page)


def test_from_the_wheel_outside_the_checkout(make_installation, imap, smtp, make_page, tmp_path):
    programs = install_wheel(tmp_path)
    installation = make_installation(program=[programs / "ironbrain"], cwd=tmp_path)
    do_the_main_job(installation, imap, smtp, make_page, bridge=programs / "ironbrain-mcp")

    where = "import ironbrain, mcpserver, outbox; print(ironbrain.__file__, mcpserver.__file__, outbox.__file__)"
    assert installation.run("shell", "--command", where).stdout.count(str(tmp_path)) == 3


def do_the_main_job(installation, imap, smtp, make_page, bridge=None):
    """The agent calls through `bridge`, if one is given."""
    installation.start()
    create_first_owner(installation, make_page())
    installation.addmail(imap.address, imap.password, imap.url, smtp.url)
    token = installation.addtoken()

    draft = {"to": ["kim@example.org"], "bcc": ["files@example.org"], "subject": "Grüße", "body": "See you at ten."}
    action = call(installation, token, bridge, "enqueue_send_email", **draft)
    assert action["status"] == "pending_freigabe"

    page, failed_requests = make_page(), []
    page.on("response", lambda response: response.status >= 400 and failed_requests.append(response.url))
    installation.sign_in(page)
    page.get_by_role("link", name="Grüße").click()
    assert page.url == action["reviewUrl"]
    page.get_by_role("link", name="Edit").click()
    page.fill("[name=body]", "See you at eleven.")
    page.get_by_role("button", name="Save changes").click()
    page.get_by_role("button", name="Confirm").wait_for()
    assert smtp.deliveries == []
    page.get_by_role("button", name="Confirm").click()

    done = call(installation, token, bridge, "get_action", actionId=action["id"], waitSeconds=25)
    assert (done["status"], done["revision"]) == ("succeeded", 2)
    assert [edit["field"] for edit in done["edits"]] == ["body"]
    assert "eleven" in str(done["edits"])

    [delivery], [copy] = smtp.deliveries, imap.messages("Gesendet")
    assert (delivery.sender, delivery.recipients) == (imap.address, ["kim@example.org", "files@example.org"])
    assert b"files@example.org" not in delivery.raw
    assert copy["Message-ID"] == delivery.message["Message-ID"]
    for message in (delivery.message, copy):
        assert (message["Subject"], message.get_body().get_content().strip()) == ("Grüße", "See you at eleven.")

    assert page.goto(f"{installation.url}/admin/").ok
    assert page.url == f"{installation.url}/admin/"
    assert failed_requests == []
    assert installation.stop() == 0
    for unwanted in ("Traceback", imap.password, token):
        assert unwanted not in installation.log


def create_first_owner(installation, page):
    link = eventually(lambda: re.search(rf"^ +({installation.url}/\S+)$", installation.log, re.MULTILINE))[1]
    page.goto(link)
    fields = {"name": "Robin", "email": OWNER, "organization": "Example"}
    for name, value in (fields | {"password": LOGIN_PASSWORD, "password_again": LOGIN_PASSWORD}).items():
        page.fill(f"[name={name}]", value)
    page.press("[name=password_again]", "Enter")
    page.wait_for_url("**/outbox")
    assert not page.goto(link).ok


def call(installation, token, bridge, tool, **arguments):
    """Through the official MCP client, in a thread of its own because Playwright's event loop has this one."""
    settings = {"IRONBRAIN_API_BASE_URL": f"{installation.url}/api", "IRONBRAIN_ACCESS_TOKEN": token}
    stdio = bridge and StdioServerParameters(
        command=str(bridge), env=settings | {"HOME": str(installation.folder)}, cwd=installation.cwd
    )

    async def connect_and_call():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
            Client(stdio or streamable_http_client(installation.mcp_url, http_client=http)) as client,
        ):
            return await client.call_tool(tool, arguments)

    with ThreadPoolExecutor() as pool:
        result = pool.submit(asyncio.run, connect_and_call()).result()
    assert not result.is_error, result
    return result.structured_content


def install_wheel(folder):
    """Into a new environment that borrows this one's libraries, so that the test needs no registry."""
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, CHECKOUT], check=True)
    environment = folder / "venv"
    venv.create(environment, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", *folder.glob("*.whl")], check=True)
    libraries = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return environment / "bin"
