"""A second Ironbrain is the real OAuth server. Metadata and answers that it would never give are scripted."""

from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser
from starlette.responses import JSONResponse

from ironbrain.accounts.sealing import seal, unseal
from outbox.integrations.connectors.models import Connector, Login
from tests.cast import pass_time, work
from tests.lab.installation import LOGIN_PASSWORD, OWNER
from tests.outbox.integrations.connectors.browsing import confirm_on_page, fields_of, page_of, submit, words
from tests.outbox.integrations.connectors.servers import text

RESOURCE, METADATA = "/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server"
TOKEN = "marker-access-token"


def departure(browser, connector, **typed):
    page = submit(browser, f"{page_of(connector)}/sign-in", "main form", typed)
    link = LexborHTMLParser(page.text).css_first("a.primary")
    return link.attributes["href"] if link else words(page)


def press(remote, url, selector, **typed):
    page = remote.get(url, follow_redirects=True)
    return remote.post(page.url, data=fields_of(LexborHTMLParser(page.text).css_first(selector)) | typed)


def test_a_second_ironbrain_by_oauth(owner, manager, installation, run):
    installation.adduser()
    installation.start()
    action = manager.call("add_connector", name="Second", url=f"{installation.url}/api/mcp")
    confirm_on_page(owner, action)
    connector, browser = Connector.objects.get(), owner.browser()
    assert manager.call("get_action", actionId=action["id"])["result"]["signInUrl"].endswith(page_of(connector))

    def sign_in():
        consent = press(remote, departure(browser, connector), "form[method=post]:has([name=allow])", allow="")
        assert "Second is connected" in words(browser.get(consent.headers["location"], follow=True))

    def whoami():
        return run("whoami")["result"]["structuredContent"]["user"]["email"]

    with httpx2.Client(base_url=installation.url, trust_env=False) as remote:
        press(remote, "/accounts/login/", "main form", login=OWNER, password=LOGIN_PASSWORD)
        sign_in()
        assert whoami() == OWNER

        for staleness in ({"expires_at": timezone.now()}, {"sealed_access_token": seal("no-longer-accepted")}):
            before = unseal(Login.objects.get().sealed_refresh_token)
            Login.objects.update(**staleness)
            assert whoami() == OWNER
            assert unseal(Login.objects.get().sealed_refresh_token) != before

        login = Login.objects.get()
        withdrawn = {"client_id": login.client.client_id, "token": unseal(login.sealed_refresh_token)}
        remote.post("/oauth/revoke", data=withdrawn).raise_for_status()
        waiting = run("whoami")
        assert (waiting["status"], waiting["error"]["code"]) == ("approved", "auth_failed")
        assert "expired or was withdrawn" in words(browser.get(page_of(connector)))

        sign_in()
        pass_time(minutes=5)
        work()
        assert owner.action(waiting).status == "succeeded"


@pytest.fixture
def guarded(upstream, connect):
    origin = upstream.url.removesuffix("/mcp")
    upstream.required_header = ("authorization", f"Bearer {TOKEN}")
    upstream.offer("leak", answer=text(TOKEN))
    upstream.documents = {
        RESOURCE: {"resource": upstream.url, "authorization_servers": [origin], "scopes_supported": ["notes"]},
        METADATA: {
            "issuer": origin,
            **{f"{name}_endpoint": f"{origin}/{name}" for name in ("authorization", "token", "registration")},
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
        },
        "/registration": {"client_id": "registered"},
        "/token": {"access_token": TOKEN, "token_type": "bearer"},
    }
    return connect(upstream.url)


def come_back(browser, connector, upstream, url, **changes):
    answer = {"code": "c", "state": dict(parse_qsl(urlsplit(url).query))["state"]}
    answer |= {"iss": upstream.documents[METADATA]["issuer"], **changes}
    given = {name: value for name, value in answer.items() if value}
    return words(browser.get(f"{page_of(connector)}/signed-in", given, follow=True))


@pytest.mark.promise(10)
def test_a_token_without_expiry_or_refresh_works_until_it_is_refused(owner, guarded, upstream, run):
    browser = owner.browser()
    come_back(browser, guarded, upstream, departure(browser, guarded))
    assert Login.objects.get().expires_at > timezone.now() + timedelta(days=30)
    assert run("leak")["result"]["text"] == "[secret]"
    upstream.required_header = ("authorization", "Bearer another")
    assert run("leak")["error"]["code"] == "auth_failed"
    assert "sign-in" in Connector.objects.get().problem


def test_a_server_without_registration_takes_the_persons_own_client(owner, guarded, upstream):
    browser = owner.browser()
    del upstream.documents[METADATA]["registration_endpoint"]
    assert "enter the client ID" in departure(browser, guarded)
    for secret in ("shh", ""):
        upstream.requests.clear()
        url = departure(browser, guarded, client_id="mine", client_secret=secret, scope="notes:read")
        assert dict(parse_qsl(urlsplit(url).query)).items() >= {("scope", "notes:read"), ("resource", upstream.url)}
        assert "is connected" in come_back(browser, guarded, upstream, url)
        assert "Basic bWluZTpzaGg=" in [headers.get("authorization") for _, headers in upstream.requests]


@pytest.mark.promise(9)
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"state": "forged"}, "not started in this session"),
        ({"iss": "https://other.test"}, "did not come from"),
        ({"iss": ""}, "did not come from"),
        ({"code": "", "error": "access_denied"}, "did not give access"),
    ],
)
def test_an_answer_that_does_not_fit_signs_nobody_in(owner, guarded, upstream, changes, cause):
    browser = owner.browser()
    assert cause in come_back(browser, guarded, upstream, departure(browser, guarded), **changes)
    assert not Login.objects.exists()


@pytest.mark.promise(9)
def test_an_answer_counts_once_in_one_browser_for_one_address(owner, guarded, upstream, make_upstream):
    browser, other = owner.browser(), make_upstream()
    url = departure(browser, guarded)
    assert "not started" in come_back(owner.browser(), guarded, upstream, url)
    assert "is connected" in come_back(browser, guarded, upstream, url)
    assert "not started" in come_back(browser, guarded, upstream, url)
    url = departure(browser, guarded)
    submit(browser, page_of(guarded), "#settings", {"url": other.url})
    assert "not started" in come_back(browser, guarded, upstream, url)
    assert not Login.objects.exists()
    assert TOKEN not in str(other.requests)


@pytest.mark.parametrize(
    ("document", "change", "cause"),
    [
        (RESOURCE, {"resource": "https://other.test/mcp"}, "describes another server"),
        (METADATA, {"issuer": "https://other.test"}, "another issuer"),
        (METADATA, {"token_endpoint": "http://other.test/token"}, "no encryption"),
        (METADATA, {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        (METADATA, {"authorization_endpoint": "javascript:alert(1)"}, "does not offer OAuth"),
    ],
)
def test_unsafe_metadata_is_refused(owner, guarded, upstream, document, change, cause):
    upstream.documents[document] |= change
    assert cause in departure(owner.browser(), guarded)


def test_a_token_endpoint_that_is_down_does_not_end_the_login(owner, guarded, upstream, run):
    browser, tokens = owner.browser(), upstream.documents["/token"] | {"refresh_token": "again", "expires_in": 60}
    upstream.documents["/token"] = tokens
    come_back(browser, guarded, upstream, departure(browser, guarded))
    Login.objects.update(expires_at=timezone.now())
    upstream.documents["/token"] = JSONResponse({"error": "server_error"}, 503)
    assert (run("count_notes")["error"]["code"], Connector.objects.get().problem) == ("connection_failed", "")
    upstream.documents["/token"] = tokens
    assert run("count_notes")["status"] == "succeeded"
