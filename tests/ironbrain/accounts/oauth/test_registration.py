import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application

from ironbrain.accounts.oauth import clients
from ironbrain.accounts.oauth.tasks import tidy_oauth
from tests.ironbrain.accounts.oauth.flow import CALLBACK, Flow, answer_of, call, register
from tests.lab.environment import AUTHORITY

pytestmark = pytest.mark.usefixtures("db")

CURSOR = [
    "cursor://anysphere.cursor-mcp/oauth/callback",
    "https://www.cursor.com/agents/mcp/oauth/callback",
    "http://localhost:8787/callback",
]
SHAPES = {
    "device grant": {"grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"]},
    "jwt bearer": {"grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"]},
    "private key": {
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["private_key_jwt", "none"],
    },
}


@pytest.fixture
def documents():
    """A client's own HTTPS server, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.fetches += 1
            self.send_response(server.status)
            self.send_header("Location", server.url)
            self.end_headers()
            self.wfile.write(json.dumps(server.document).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = AUTHORITY.server_context().wrap_socket(server.socket, server_side=True)
        server.url, server.status, server.fetches = f"https://localhost:{server.server_port}/client.json", 200, 0
        server.document = {"client_id": server.url, "client_name": "Code", "redirect_uris": [CALLBACK]}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("uri", [*CURSOR, "http://localhost:50123/callback"])
def test_a_client_signs_in_through_each_of_its_redirect_uris(signed_in, uri):
    flow = Flow(signed_in, register(redirect_uris=CURSOR).json()["client_id"], uri)

    response = flow.allow()

    assert response["Location"].startswith(f"{uri}?code=")
    assert call(flow.exchange(answer_of(response)["code"]).json()["access_token"]).status_code == 200


@pytest.mark.parametrize("uri", ["com.example.app:/callback", "newclient://oauth", "http://[::1]:7000/cb?a=1"])
def test_any_native_app_can_be_redirected_to(signed_in, uri):
    assert "access_token" in Flow(signed_in, redirect_uri=uri).tokens()


@pytest.mark.parametrize(
    "uri",
    [
        "http://client.example/callback",
        "http://localhost.client.example/callback",
        "http://localhost@client.example/",
        "https://client.example\\@good.example/",
        "https://client.example/callback#part",
        "https://client.example/a https://client.example/b",
        "https://сlient.example/",
        "https://client.example:port/",
        "https:/callback",
        "javascript://x/%0aalert(1)",
        "file:///tmp/x",
        "/callback",
    ],
)
def test_unsafe_redirect_uris_are_never_registered(uri):
    assert register(redirect_uris=[uri]).json()["error"] == "invalid_redirect_uri"
    assert register(redirect_uris=[uri, CALLBACK]).json()["redirect_uris"] == [CALLBACK]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_what_major_clients_publish_is_cut_down_to_what_is_offered(signed_in, documents, shape):
    registered = register(**shape).json()
    documents.document |= shape

    assert registered["grant_types"] == ["authorization_code", "refresh_token"]
    assert registered["token_endpoint_auth_method"] == "none"
    for client_id in (registered["client_id"], documents.url):
        assert call(Flow(signed_in, client_id).tokens()["access_token"]).status_code == 200


@pytest.mark.parametrize(
    "metadata",
    [
        {"grant_types": ["client_credentials"]},
        {"grant_types": ["password", "refresh_token"]},
        {"token_endpoint_auth_method": "private_key_jwt"},
        {"client_name": ["a list"]},
        {"client_name": "x" * 20_000},
    ],
)
def test_other_grants_and_bad_metadata_are_refused(metadata):
    response = register(**metadata)

    assert (response.status_code, response.json()["error"]) == (400, "invalid_client_metadata")
    assert not Application.objects.exists()


@pytest.mark.parametrize(
    "grant_type", ["client_credentials", "password", "urn:ietf:params:oauth:grant-type:device_code"]
)
def test_registering_gives_no_token_and_no_way_to_one_without_a_person(client, grant_type):
    registered = register(grant_types=["authorization_code", grant_type], token_endpoint_auth_method=None).json()

    flow = Flow(client, registered["client_id"])
    response = flow.post("/oauth/token", grant_type=grant_type, client_secret=registered["client_secret"])

    assert response.json()["error"] == "unsupported_grant_type"
    assert not AccessToken.objects.exists()


def test_a_confidential_client_needs_its_secret_which_is_kept_as_a_light_hash(signed_in):
    registered = register(token_endpoint_auth_method="client_secret_post").json()
    flow = Flow(signed_in, registered["client_id"])
    code = answer_of(flow.allow())["code"]

    assert flow.exchange(code).status_code == flow.exchange(code, client_secret="wrong").status_code == 401
    assert flow.exchange(code, client_secret=registered["client_secret"]).status_code == 200
    assert Application.objects.get().client_secret.startswith("random_secret$1$")


def test_registration_is_rate_limited(monkeypatch):
    monkeypatch.setattr(clients, "REGISTRATIONS_A_MINUTE", 3)

    assert [register().status_code for _ in range(4)] == [201, 201, 201, 429]
    assert register()["Retry-After"] == "60"
    Application.objects.update(created=timezone.now() - timedelta(minutes=2))
    assert register().status_code == 201


def test_only_clients_that_nobody_allowed_are_pruned(signed_in):
    used, _unused = Flow(signed_in), Flow(signed_in)
    tokens = used.tokens()
    by_admin = Application.objects.create(name="Ahead")
    Application.objects.update(updated=timezone.now() - timedelta(days=30))
    AccessToken.objects.update(expires=timezone.now() - timedelta(days=30))
    new = Flow(signed_in)

    tidy_oauth()

    left = set(Application.objects.values_list("client_id", flat=True))
    assert left == {used.client_id, by_admin.client_id, new.client_id}
    assert used.refresh(tokens).status_code == 200


def test_of_a_flood_of_unused_clients_only_the_newest_are_kept(signed_in, monkeypatch):
    monkeypatch.setattr(clients, "MOST_UNUSED_CLIENTS", 2)
    used, _oldest, *newest = [Flow(signed_in) for _ in range(4)]
    used.tokens()

    tidy_oauth()

    assert {client.client_id for client in Application.objects.all()} == {flow.client_id for flow in (used, *newest)}


def test_a_metadata_document_with_portless_loopback_uris_works_from_any_port(signed_in, documents):
    documents.document["redirect_uris"] = ["http://localhost/callback", "http://127.0.0.1/callback"]
    flow = Flow(signed_in, documents.url, "http://localhost:3118/callback")

    assert f"<dd>localhost:{documents.server_port}</dd>" in flow.ask().text
    assert flow.refresh(flow.tokens()).status_code == 200
    assert flow.ask(redirect_uri="http://localhost:3118/other").status_code == 400
    assert documents.fetches == 1


@pytest.mark.parametrize(
    "change",
    [
        {"client_id": "https://other.example/client.json"},
        {"client_secret": "shared"},
        {"redirect_uris": ["http://client.example/callback"]},
        {"padding": "x" * 20_000},
    ],
)
def test_a_bad_metadata_document_is_refused(signed_in, documents, change):
    documents.document |= change

    response = Flow(signed_in, documents.url).ask()

    assert response.status_code == 400
    assert "metadata could not be fetched or is not valid" in response.text


def test_a_metadata_document_is_not_followed_through_a_redirect(signed_in, documents):
    documents.status = 302

    assert Flow(signed_in, documents.url).ask().status_code == 400
    assert documents.fetches == 1


@pytest.mark.promise(12)
def test_a_metadata_document_on_a_private_address_is_not_fetched(signed_in, documents, settings, caplog):
    settings.PRIVATE_HOSTS = []

    assert Flow(signed_in, documents.url).ask().status_code == 400
    assert documents.fetches == 0
    assert "IRONBRAIN_PRIVATE_HOSTS" in caplog.text


def test_nobody_makes_the_server_fetch_a_document_without_signing_in(client, documents):
    flow = Flow(client, documents.url)

    assert flow.ask()["Location"].startswith("/accounts/login/")
    assert flow.exchange("code").status_code == 401
    assert documents.fetches == 0
