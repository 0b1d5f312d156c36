import re

import pytest

from tests.ironbrain.accounts.oauth.flow import call

pytestmark = pytest.mark.usefixtures("db")
PUBLIC = "http://localhost:8000"
TUNNEL = "https://brain.example"
DIRECT = {"HTTP_HOST": "127.0.0.1:8000", "SERVER_PORT": "8000"}


def discovered_resource(client, path, **request):
    refusal = client.post(path, {}, content_type="application/json", **request)
    assert refusal.status_code == 401
    return client.get(re.search('resource_metadata="(.*?)"', refusal["WWW-Authenticate"])[1], **request).json()


@pytest.mark.parametrize("path", ["/api/mcp", "/api/mcp/", "/mcp", "/mcp/"])
def test_a_401_leads_to_metadata_for_the_very_url_that_was_called(client, path):
    metadata = discovered_resource(client, path)

    assert (metadata["resource"], metadata["authorization_servers"]) == (PUBLIC + path, [PUBLIC])


def test_rest_is_a_resource_of_its_own(client):
    challenge = client.get("/api/capabilities")["WWW-Authenticate"]

    assert f'resource_metadata="{PUBLIC}/.well-known/oauth-protected-resource/api"' in challenge
    assert client.get("/.well-known/oauth-protected-resource/api").json()["resource"] == f"{PUBLIC}/api"
    assert client.get("/.well-known/oauth-protected-resource/admin").status_code == 404


def test_the_challenge_names_every_scope_but_admin(db):
    challenge = call("wrong")["WWW-Authenticate"]

    scopes = re.search('scope="(.*?)"', challenge)[1].split()
    assert {"mail:write", "calendar:write", "outbox:confirm"} < set(scopes)
    assert "admin" not in scopes
    assert 'error="invalid_token"' in challenge


def test_the_server_advertises_only_what_it_grants(client):
    metadata = client.get("/.well-known/oauth-authorization-server").json()

    assert metadata["issuer"] == PUBLIC
    assert metadata["grant_types_supported"] == ["authorization_code", "refresh_token"]
    assert metadata["response_types_supported"] == ["code"]
    assert metadata["code_challenge_methods_supported"] == ["S256"]
    assert metadata["registration_endpoint"] == f"{PUBLIC}/oauth/register"
    assert metadata["client_id_metadata_document_supported"]
    assert "none" in metadata["token_endpoint_auth_methods_supported"]


@pytest.mark.parametrize(
    ("changes", "origin"),
    [
        ({}, "http://127.0.0.1:8000"),
        ({"HTTP_X_FORWARDED_FOR": "192.0.2.1"}, TUNNEL),
        ({"SERVER_PROTOCOL": "HTTP/1.0"}, TUNNEL),
        ({"HTTP_HOST": "127.0.0.1:9999"}, TUNNEL),
    ],
)
def test_loopback_keeps_working_beside_a_proxy_that_rewrites_the_host(client, settings, changes, origin):
    settings.PUBLIC_URL = TUNNEL

    metadata = discovered_resource(client, "/api/mcp", **DIRECT | changes)

    assert (metadata["resource"], metadata["authorization_servers"]) == (f"{origin}/api/mcp", [TUNNEL])


@pytest.mark.parametrize("path", ["/oauth/token", "/oauth/register/", "/.well-known/oauth-protected-resource/mcp"])
def test_a_client_in_a_browser_passes_its_preflight(client, path):
    response = client.options(path, headers={"Origin": "https://inspector.example"})

    assert (response.status_code, response["Access-Control-Allow-Origin"]) == (204, "*")
    assert "Access-Control-Allow-Credentials" not in response
