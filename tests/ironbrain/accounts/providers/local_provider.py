"""An OAuth provider on loopback that stands in for Google and Microsoft, and is as strict as either may be."""

import hashlib
import json
import secrets
import threading
from base64 import urlsafe_b64encode
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest

from ironbrain.accounts.providers.clients import PROVIDERS

CLIENT = {"client_id": "ironbrain-test", "client_secret": "client-secret-4Zp"}


def answer(status=200, **body):
    return status, {"Content-Type": "application/json"}, json.dumps(body).encode()


class LocalProvider:
    """Checks the client, the redirect URI and PKCE. Each code and each refresh token works once."""

    def __init__(self, outside):
        self.address, self.codes, self.refresh_tokens, self.access_tokens = "", {}, {}, {}
        self.issued, self.refreshes, self.rotates, self.lock = [], 0, True, threading.Lock()
        urls = [urlsplit(provider.token_url) for provider in PROVIDERS.values()]
        self.server = outside.web(*(url.hostname for url in urls))
        self.server.routes = {url.path: self.token for url in urls}
        self.front = outside.web(secure=False)
        self.front.routes = {"/introspect": self.introspect, "/authorize": self.authorize}

    def consent(self, url):
        """What the person does at the provider. Gives the URL that their browser is sent back to."""
        return self.back_url(dict(parse_qsl(urlsplit(url).query)))

    def back_url(self, asked):
        assert (asked["client_id"], asked["response_type"]) == (CLIENT["client_id"], "code")
        self.asked, code = asked, secrets.token_urlsafe()
        self.codes[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def authorize(self, request):
        return 302, {"Location": self.back_url(request.query)}, b""

    def token(self, request):
        form = request.form
        if not CLIENT.items() <= form.items():
            return answer(401, error="invalid_client")
        with self.lock:
            return self.redeem(form) if form["grant_type"] == "authorization_code" else self.refresh(form)

    def redeem(self, form):
        asked = self.codes.pop(form["code"], {})
        challenge = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge, form["redirect_uri"]):
            return answer(400, error="invalid_grant")
        id_token = jwt.encode({"email": self.address}, secrets.token_bytes(32))
        return answer(**self.issue(self.address, with_refresh_token=True), id_token=id_token)

    def refresh(self, form):
        self.refreshes += 1
        look_up = self.refresh_tokens.pop if self.rotates else self.refresh_tokens.get
        address = look_up(form["refresh_token"], None)
        return answer(**self.issue(address, self.rotates)) if address else answer(400, error="invalid_grant")

    def issue(self, address, with_refresh_token):
        tokens = {"access_token": secrets.token_urlsafe()}
        self.access_tokens[tokens["access_token"]] = address
        if with_refresh_token:
            tokens["refresh_token"] = secrets.token_urlsafe()
            self.refresh_tokens[tokens["refresh_token"]] = address
        self.issued += tokens.values()
        return tokens | {"expires_in": 3600, "token_type": "Bearer"}

    def introspect(self, request):
        address = self.access_tokens.get(request.form["token"])
        return answer(active=bool(address), email=address or "")

    def withdraw(self):
        self.access_tokens.clear()
        self.refresh_tokens.clear()


@pytest.fixture
def provider(outside, settings):
    settings.OAUTH_CLIENTS = dict.fromkeys(PROVIDERS, CLIENT)
    return LocalProvider(outside)
