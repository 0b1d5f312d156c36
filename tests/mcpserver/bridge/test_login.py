import json
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, quote, urlsplit

import httpx2
import pytest

from outbox.demo.servers import free_port
from tests.lab.background import eventually
from tests.lab.installation import OWNER
from tests.mcpserver.bridge.desktop import Desktop
from tests.mcpserver.person import consent

KEYCHAIN = {"PYTHON_KEYRING_BACKEND": "tests.mcpserver.bridge.keychain.Keychain"}


@pytest.fixture(scope="module")
def page(browser):
    """One signed-in session for the module."""
    with browser.new_context() as context:
        yield context.new_page()


def sign_in(desktop, page, **environment):
    bridge = desktop.start(**environment).initialize()
    consent(page, desktop.next_tab())
    return bridge


def saved_login(desktop):
    return json.loads(desktop.login_file.read_text())["login"]


def expire(desktop):
    state = json.loads(desktop.login_file.read_text())
    state["login"]["expires_at"] = 0
    desktop.login_file.write_text(json.dumps(state))


def query_of(url):
    return {name: value for name, (value,) in parse_qs(urlsplit(url).query).items()}


def test_it_signs_in_from_the_url_alone_and_remembers_it(desktop, page, platform):
    bridge = desktop.start().initialize()
    waiting = bridge.send("tools/call", name="whoami")

    consent(page, desktop.next_tab())

    assert page.get_by_role("heading").inner_text() == "You are connected"
    assert page.get_by_role("link").get_attribute("href") == f"{platform.url}/outbox"
    assert waiting.get(timeout=60)["result"]
    assert bridge.call()["user"]["email"] == desktop.start().call()["user"]["email"] == OWNER
    assert len(desktop.opened) == 1
    assert stat.S_IMODE(desktop.login_file.stat().st_mode) == 0o600


def test_a_client_is_told_when_a_slow_sign_in_has_brought_its_tools(desktop, page):
    bridge = desktop.start().initialize()
    tools, call = bridge.send("tools/list"), bridge.send("tools/call", name="whoami")

    assert [tool["name"] for tool in tools.get(timeout=60)["result"]["tools"]] == ["whoami"]
    error = call.get(timeout=60)["result"]["structuredContent"]["error"]
    assert error["code"] == "auth_failed"
    assert desktop.next_tab() in error["hint"]
    consent(page, desktop.next_tab())

    eventually(lambda: "notifications/tools/list_changed" in [notice["method"] for notice in bridge.notices])
    assert "enqueue_send_email" in bridge.tools()


def test_a_denial_gets_an_error_page_and_only_a_call_asks_again(desktop, page):
    bridge = desktop.start().initialize()

    consent(page, desktop.next_tab(), "Deny")

    assert page.get_by_role("heading").inner_text() == "Not connected"
    assert page.get_by_role("link", name="Open Ironbrain").is_visible()
    assert bridge.tools() == ["whoami"]
    assert len(desktop.opened) == 1
    bridge.send("tools/call", name="whoami")
    consent(page, desktop.next_tab(already=1))
    assert bridge.call()["authenticated"]


def test_an_answer_with_another_state_does_not_end_the_sign_in(desktop, page):
    bridge = desktop.start().initialize()
    url = desktop.next_tab()

    assert httpx2.get(query_of(url)["redirect_uri"], params={"state": "other", "code": "x"}).status_code == 400

    consent(page, url)
    assert bridge.call()["authenticated"]


def test_an_error_from_the_address_is_shown_as_text(desktop):
    desktop.start().initialize()
    asked = query_of(desktop.next_tab())

    answer = {"state": asked["state"], "error": "x", "error_description": "<script>"}

    assert "&lt;script&gt;" in httpx2.get(asked["redirect_uri"], params=answer).text


def test_a_registered_client_id_scopes_and_an_encoded_redirect_uri_are_used(desktop, page, platform):
    uri = desktop.environment["IRONBRAIN_OAUTH_REDIRECT_URI"]
    metadata = {"redirect_uris": [uri], "token_endpoint_auth_method": "none"}
    client_id = httpx2.post(f"{platform.url}/oauth/register", json=metadata).json()["client_id"]

    bridge = sign_in(
        desktop,
        page,
        IRONBRAIN_OAUTH_CLIENT_ID=client_id,
        IRONBRAIN_OAUTH_SCOPES="mail, calendar",
        IRONBRAIN_OAUTH_REDIRECT_URI=quote(uri, safe=""),
        IRONBRAIN_ACCESS_TOKEN=platform.token,
    )

    asked = query_of(desktop.next_tab())
    assert (asked["client_id"], asked["scope"], asked["redirect_uri"]) == (client_id, "mail calendar", uri)
    assert "enqueue_send_email" not in bridge.tools()


def test_a_taken_port_does_not_stop_the_sign_in(desktop, page):
    port = urlsplit(desktop.environment["IRONBRAIN_OAUTH_REDIRECT_URI"]).port

    with socket.create_server(("127.0.0.1", port)):
        assert sign_in(desktop, page).call()["authenticated"]


def test_bridges_that_start_together_share_one_sign_in(desktop, page):
    bridges = [desktop.start().initialize() for _ in range(2)]

    consent(page, desktop.next_tab())

    assert all(bridge.call()["authenticated"] for bridge in bridges)
    assert len(desktop.opened) == 1


def test_bridges_that_run_together_refresh_without_ending_the_login(desktop, page):
    veteran = sign_in(desktop, page)
    assert veteran.call()["authenticated"]
    before = saved_login(desktop)
    expire(desktop)

    bridges = [desktop.start() for _ in range(3)]
    replies = [bridge.send("tools/call", name="whoami") for bridge in bridges for _ in range(4)]

    assert all(reply.get(timeout=60)["result"]["structuredContent"]["authenticated"] for reply in replies)
    assert veteran.call()["authenticated"]
    assert saved_login(desktop)["refresh_token"] != before["refresh_token"]
    assert len(desktop.opened) == 1


def test_a_configured_refresh_token_is_spent_only_once(desktop, page, platform):
    sign_in(desktop, page).close()
    login = saved_login(desktop)

    with Desktop(platform.url) as other:
        config = other.home / "platform.json"
        config.write_text(json.dumps({"oauthClientId": login["client_id"], "refreshToken": login["refresh_token"]}))
        for _ in range(2):
            assert other.start(IRONBRAIN_PLATFORM_CONFIG=str(config)).call()["authenticated"]
            expire(other)
        assert not other.opened


def test_with_the_login_gone_it_lists_the_last_tools_and_asks_again(desktop, page, platform):
    bridge = sign_in(desktop, page)
    tools, login = bridge.tools(), saved_login(desktop)
    httpx2.post(f"{platform.url}/oauth/revoke", data={"client_id": login["client_id"], "token": login["refresh_token"]})

    assert bridge.tools() == tools
    consent(page, desktop.next_tab(already=1))
    assert bridge.call()["authenticated"]


def test_the_keychain_holds_the_tokens_until_logout_revokes_them(desktop, page, platform):
    sign_in(desktop, page, **KEYCHAIN).close()
    login = json.loads((desktop.home / "keychain").read_text())

    assert login["refresh_token"] not in desktop.login_file.read_text()
    assert desktop.start(**KEYCHAIN).call()["authenticated"]

    assert desktop.run("logout", **KEYCHAIN).stdout.startswith("Signed out")

    assert not (desktop.home / "keychain").exists()
    assert desktop.start(IRONBRAIN_ACCESS_TOKEN=login["access_token"]).call()["error"]["code"] == "auth_failed"


def test_login_from_a_terminal_also_serves_a_bridge_that_is_still_waiting(desktop, page):
    bridge = desktop.start().initialize()
    desktop.next_tab()

    with ThreadPoolExecutor() as terminal:
        login = terminal.submit(desktop.run, "login")
        consent(page, desktop.next_tab(already=1))

    assert "Signed in to" in login.result().stdout
    assert bridge.call()["authenticated"]


def test_logout_forgets_the_login_even_if_it_cannot_be_revoked():
    with Desktop(f"http://127.0.0.1:{free_port()}") as desktop:
        config = desktop.home / "platform.json"
        config.write_text(json.dumps({"oauthClientId": "client", "refreshToken": "refresh-token"}))

        first, second = (desktop.run("logout", IRONBRAIN_PLATFORM_CONFIG=str(config)) for _ in range(2))

    assert (first.returncode, "was not revoked" in first.stderr) == (1, True)
    assert second.stdout.startswith("Signed out")
