"""An OAuth client, played step by step through Django's test client."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.conf import settings
from django.test import Client

VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
CALLBACK = "https://client.example/callback"


def register(**metadata):
    defaults = {"client_name": "Assistant", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    return Client().post("/oauth/register", without_none(defaults | metadata), content_type="application/json")


def without_none(values):
    return {name: value for name, value in values.items() if value is not None}


def answer_of(response):
    assert response.status_code == 302, response.content.decode()
    return dict(parse_qsl(urlsplit(response["Location"]).query))


def call(token, path="/api/mcp", tool="whoami", **options):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
    headers = {"Authorization": f"Bearer {token}", **options.pop("headers", {})}
    return Client().post(path, message, content_type="application/json", headers=headers, **options)


def call_rest(token):
    return Client().get("/api/capabilities", headers={"Authorization": f"Bearer {token}"})


class Flow:
    def __init__(self, browser, client_id=None, redirect_uri=CALLBACK):
        self.browser, self.redirect_uri = browser, redirect_uri
        self.client_id = client_id or register(redirect_uris=[redirect_uri]).json()["client_id"]

    def url(self, **changes):
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": self.redirect_uri,
            "state": "s1",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": f"{settings.PUBLIC_URL}/api/mcp",
        }
        return f"/oauth/authorize?{urlencode(without_none(query | changes), doseq=True)}"

    def ask(self, **changes):
        return self.browser.get(self.url(**changes))

    def allow(self, choices=None, **changes):
        form = {"allow": "", "access": "propose", "reach": "all", **(choices or {})}
        return self.browser.post(self.url(**changes), form)

    def exchange(self, code, **changes):
        grant = {"code": code, "code_verifier": VERIFIER, "redirect_uri": self.redirect_uri}
        return self.post("/oauth/token", grant_type="authorization_code", **(grant | changes))

    def refresh(self, tokens, **changes):
        return self.post("/oauth/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes)

    def tokens(self, choices=None, **changes):
        response = self.exchange(answer_of(self.allow(choices, **changes))["code"])
        assert response.status_code == 200, response.content
        return response.json()

    def post(self, path, **form):
        body = urlencode(without_none({"client_id": self.client_id} | form))
        return Client().post(path, body, content_type="application/x-www-form-urlencoded")
