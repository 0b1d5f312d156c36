import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from mcpserver.bridge.errors import BridgeError
from mcpserver.bridge.settings import SettingsError, load_settings
from mcpserver.bridge.web import Web
from tests.lab.environment import AUTHORITY


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".config/ironbrain").mkdir(parents=True)
    return tmp_path / ".config/ironbrain/platform.json"


def load(**values):
    return load_settings({f"IRONBRAIN_{name}": value for name, value in values.items()})


def test_the_defaults_need_nothing_and_ignore_what_is_not_theirs():
    settings = load(SUPABASE_URL="https://old.example", SUPABASE_ANON_KEY="x", API_BASE_URL=" ")

    assert settings.mcp_url == "http://localhost:8000/api/mcp"
    assert (settings.redirect_uri, settings.uses_oauth) == ("http://127.0.0.1:8765/callback", True)


@pytest.mark.parametrize("ending", ["", "/", "/api", "/api/", "/api/mcp", "/mcp/ "])
def test_any_of_the_platforms_addresses_will_do(ending):
    assert load(API_BASE_URL=f"https://Brain.example{ending}").mcp_url == "https://brain.example/api/mcp"


@pytest.mark.parametrize(
    ("values", "uses_oauth"),
    [
        ({"ACCESS_TOKEN": "t"}, False),
        ({"ACCESS_TOKEN": "t", "OAUTH_CLIENT_ID": "c"}, True),
        ({"ACCESS_TOKEN": "t", "AUTH_MODE": "OAuth"}, True),
        ({"OAUTH_CLIENT_ID": "c", "AUTH_MODE": "legacy"}, False),
    ],
)
def test_the_mode_chooses_between_oauth_and_the_personal_token(values, uses_oauth):
    assert load(**values).uses_oauth is uses_oauth


def test_the_file_is_read_as_editors_save_it_and_the_environment_wins(config):
    config.write_text('{"oauthClientId": "file", "refreshToken": "r", "other": 1}\r\n', encoding="utf-8-sig")

    assert (load().client_id, load().refresh_token, load(OAUTH_CLIENT_ID="env").client_id) == ("file", "r", "env")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_BASE_URL", "localhost:8000"),
        ("API_BASE_URL", "http://localhost:port/api"),
        ("API_BASE_URL", "http://brain.example/api"),
        ("AUTH_MODE", "password"),
        ("ACCESS_TOKEN", "ibp_abc…"),
        ("OAUTH_REDIRECT_URI", "https://brain.example/callback"),
    ],
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises(SettingsError, match=f"IRONBRAIN_{name}"):
        load(**{name: value})


@pytest.mark.parametrize("text", ["{", "[]", '{"refreshToken": "r"}'])
def test_a_bad_file_is_named(config, text):
    config.write_text(text)

    with pytest.raises(SettingsError, match=r"platform\.json"):
        load()


def test_insecure_tls_does_not_apply_beyond_loopback(monkeypatch):
    context = AUTHORITY.server_context()
    trustme.CA().issue_cert("brain.example").configure_cert(context)
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *rest, **more: resolve("127.0.0.1", *rest, **more))
    monkeypatch.setenv("no_proxy", "*")

    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        settings = load(API_BASE_URL=f"https://brain.example:{server.server_port}", ALLOW_INSECURE_TLS="1")

        with pytest.raises(BridgeError, match="CERTIFICATE_VERIFY_FAILED"):
            Web(settings).request("GET", settings.mcp_url)
