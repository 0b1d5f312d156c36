"""From the URL alone, in real Chromium, directly and behind real nginx."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from outbox.demo.servers import free_port
from tests.ironbrain.accounts.oauth.flow import Flow
from tests.lab.background import eventually
from tests.lab.environment import AUTHORITY, new_folder
from tests.lab.installation import OWNER, Installation
from tests.mcpserver.person import consent
from tests.mcpserver.sdk import whoami_by_oauth

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate site.pem; ssl_certificate_key site.pem;
        location / {{ proxy_pass http://127.0.0.1:{upstream}; {directives} }}
    }}
}}
"""
PROXIES = {
    "bare": "",
    "with the usual headers": "proxy_http_version 1.1; proxy_set_header Host $http_host; "
    "proxy_set_header X-Forwarded-Proto $scheme; proxy_set_header X-Forwarded-For $remote_addr;",
}


@pytest.mark.parametrize("address", ["http://localhost:{}/api/mcp", "http://127.0.0.1:{}/mcp/"])
def test_the_official_client_signs_in_from_the_url_alone(platform, page, address):
    me = whoami_by_oauth(address.format(platform.port), lambda url: consent(page, url, access="Read only"))

    assert me["user"]["email"] == OWNER
    assert not me["capabilitiesSummary"]["canEnqueueSendEmail"]


def test_chromium_follows_the_clients_further_redirects_after_allow(platform, page):
    class Hops(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302 if self.path.startswith("/callback?code=") else 200)
            self.send_header("Location", f"http://localhost:{self.server.server_port}/arrived")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hops) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        uri = f"http://127.0.0.1:{server.server_port}/callback"
        client_id = httpx2.post(f"{platform.url}/oauth/register", json={"redirect_uris": [uri]}).json()["client_id"]

        consent(page, platform.url + Flow(None, client_id, uri).url(resource=None))
        server.shutdown()

    assert page.url.endswith("/arrived")


@pytest.fixture(scope="module")
def hidden():
    """A server that knows nothing of its proxy but the public URL."""
    port = free_port()
    with Installation(IRONBRAIN_PUBLIC_URL=f"https://localhost:{port}") as hidden:
        hidden.public_port = port
        hidden.adduser()
        yield hidden.start()


@contextmanager
def nginx(hidden, directives):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    assert program, "The tests need nginx. On Debian: apt-get install nginx-light"
    folder, url = new_folder("nginx"), f"https://localhost:{hidden.public_port}"
    AUTHORITY.ca.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    config = NGINX.format(port=hidden.public_port, upstream=hidden.port, directives=directives)
    (folder / "nginx.conf").write_text(config)
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually((folder / "nginx.pid").exists)
            yield url
        finally:
            process.terminate()


@pytest.mark.parametrize("directives", PROXIES.values(), ids=PROXIES)
def test_the_public_url_is_all_that_a_reverse_proxy_needs(hidden, make_page, directives):
    page = make_page(ignore_https_errors=True)

    with nginx(hidden, directives) as url:
        through_proxy = whoami_by_oauth(f"{url}/api/mcp", lambda address: consent(page, address))
        beside_it = whoami_by_oauth(hidden.mcp_url, lambda address: consent(page, address))
        page.goto(f"{url}/agents")

    assert through_proxy["authenticated"]
    assert beside_it["authenticated"]
    assert page.get_by_role("group", name="MCP address").inner_text() == f"{url}/api/mcp"
    assert all(cookie["secure"] for cookie in page.context.cookies())
