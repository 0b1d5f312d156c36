"""A stand-in for an IServ server, written from what open-source clients say of it. The messenger is a real Synapse."""

import json
import re
import secrets
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote

import httpx2

from outbox.demo.servers import HOST
from tests.lab.environment import AUTHORITY, PASSWORD
from tests.outbox.integrations.iserv import samples

USERNAME, CODE = "ida.funk", "314159"
SERVER_TLS, CLIENT_TLS = AUTHORITY.server_context(), AUTHORITY.client_context()
HIDDEN_WARNING = '<div class="alert alert-danger hidden">Cookies sind gesperrt. Anmeldung fehlgeschlagen!</div>'


@dataclass
class Reply:
    status: int = 200
    body: str | bytes = ""
    type: str = "text/html; charset=utf-8"
    headers: list = field(default_factory=list)


def redirect(target, *cookies):
    return Reply(302, headers=[("Location", target), *(("Set-Cookie", cookie) for cookie in cookies)])


def refresh(target):
    return Reply(body=f'<html><head><meta http-equiv="Refresh" content="0;url=\'{escape(target)}\'"></head></html>')


def page(content):
    return Reply(body=samples.FRAME.format(content=content))


def data(value, status=200):
    return Reply(status, json.dumps(value), "application/json")


class School:
    """`routes` maps a path to a page's content, a JSON value, a Reply, or a function of the request that gives one.

    `before` and `after` hold one-time faults by a regular expression for "METHOD path": a Reply in place of the real
    one, or None to cut the connection. With `after`, the request has been carried out.
    """

    def __init__(self, modules=samples.MODULES, *, marker="Linsen", csrf=True, second_factor=False, delay=0):
        self.modules, self.csrf, self.second_factor, self.delay = list(modules), csrf, second_factor, delay
        self.password, self.alert, self.logins, self.exchanges = PASSWORD, None, 0, 0
        self.requests, self.before, self.after, self.connections = [], [], [], []
        self.sessions, self.provider_sessions, self.codes, self.halfway = set(), set(), set(), set()
        self.notifications, self.events = samples.notifications(marker), samples.events(marker)
        self.hashes, self.deleted = set(), []
        self.matrix, self.token_style, self.caldav = None, "flat", None
        self.routes = samples.routes(marker) | {
            "/iserv/": self.dashboard,
            "/iserv/user/api/notifications": self.unread,
            "/iserv/calendar/feed/calendar-multi": self.feed,
            "/iserv/calendar/delete": self.delete_event,
            "/iserv/messenger/": self.messenger,
            "/iserv/messenger/authenticate": self.authenticate,
        }

    def __enter__(self):
        self.server = Server((HOST, 0), Handler)
        self.server.school, self.host = self, f"{HOST}:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def expire(self, *, provider=False):
        self.sessions.clear()
        if provider:
            self.provider_sessions.clear()

    def seen(self, pattern):
        return [request for request in self.requests if re.search(pattern, f"{request.method} {request.url.path}")]

    def answer(self, request):
        self.requests.append(request)
        time.sleep(self.delay)
        if fault := take(self.before, request):
            return fault[1]
        reply = self.route(request)
        return fault[1] if (fault := take(self.after, request)) else reply

    def route(self, request):
        path = request.url.path
        if path.startswith("/_matrix/"):
            return relay(request, str(self.matrix.http.base_url).rstrip("/") + request.url.raw_path.decode())
        if path.startswith("/caldav/") and self.caldav:
            return relay(request, self.caldav.url + request.url.raw_path.decode().removeprefix("/caldav/"))
        if path.startswith("/iserv/auth/"):
            return self.provider(request)
        if path == "/iserv/app/authentication/redirect":
            return self.hand_over(request)
        if not path.startswith("/iserv/"):
            return Reply(404)
        if cookie(request, "IServSession") not in self.sessions:
            return Reply(401) if "/dieschulapp/" in path else redirect(f"/iserv/auth/auth?state=st1&url={quote(path)}")
        return self.signed_in(request)

    def signed_in(self, request):
        assert not cookie(request, "IServAuthSession"), "The provider's cookie has the path /iserv/auth."
        path = request.url.path
        if match := re.fullmatch(r"/iserv/notification/api/v1/notifications/(?:readall|(\d+)/read)", path):
            self.notifications = [each for each in self.notifications if match[1] and each["id"] != int(match[1])]
            return data({"status": "success", "data": None})
        if "/mail/api/" in path and request.headers.get("X-ISERV-CSRF-PROTECTION") != "yes pls":
            return Reply(403)
        route = self.routes.get(path, Reply(404))
        value = route(request) if callable(route) else route
        return value if isinstance(value, Reply) else page(value) if isinstance(value, str) else data(value)

    def provider(self, request):
        path, form = request.url.path, dict(parse_qsl(request.content.decode()))
        onward = request.url.params.get("_target_path", "")
        if path == "/iserv/auth/auth" and cookie(request, "IServAuthSession") in self.provider_sessions:
            self.codes.add(code := secrets.token_hex(8))
            return refresh(f"/iserv/app/authentication/redirect?state=st1&code={code}")
        if path == "/iserv/auth/auth":
            return redirect(f"/iserv/auth/login?_target_path={quote(request.url.raw_path.decode(), safe='')}")
        if request.method == "GET":
            return self.login_form() if path == "/iserv/auth/login" else self.code_form()
        assert not self.csrf or form["_csrf_token"] == "c&srf"
        if path == "/iserv/auth/login":
            return self.check_password(request, form, onward)
        digits = "".join(form[f"two_factor_login_form[two_factor_code_digit_{place}]"] for place in range(1, 7))
        is_right = digits == form["otp"] == CODE and cookie(request, "IServAuthSID") in self.halfway
        return self.admit(onward) if is_right else self.code_form()

    def check_password(self, request, form, onward):
        self.logins += 1
        if form["_username"] != USERNAME:
            return self.login_form("Account existiert nicht!")
        if self.alert or form["_password"] != self.password:
            return self.login_form(self.alert or "Anmeldung fehlgeschlagen!")
        if not self.second_factor:
            return self.admit(onward)
        self.halfway.add(cookie(request, "IServAuthSID"))
        return redirect(f"/iserv/auth/twofactor/confirm?_target_path={quote(onward, safe='')}")

    def admit(self, onward):
        self.provider_sessions.add(key := secrets.token_hex(16))
        return redirect(onward, f"IServAuthSession={key}; Path=/iserv/auth; Secure; HttpOnly")

    def hand_over(self, request):
        self.codes.remove(request.url.params["code"])
        self.sessions.add(key := secrets.token_hex(16))
        values = {"IServSession": key, "IServSAT": secrets.token_hex(16), "IServSATId": secrets.token_hex(8)}
        return redirect(
            "/iserv/", *(f"{name}={value}; Path=/iserv; Secure; HttpOnly" for name, value in values.items())
        )

    def form(self, fields):
        token = '<input type="hidden" name="_csrf_token" value="c&amp;srf">' * self.csrf
        return f'<html><body>{HIDDEN_WARNING}<form method="post">{token}{fields}</form></body></html>'

    def login_form(self, alert=""):
        fields = '<input name="_username"><input type="password" name="_password">'
        body = self.form(f'<div class="alert alert-danger">{alert}</div>' * bool(alert) + fields)
        return Reply(body=body, headers=[("Set-Cookie", f"IServAuthSID={secrets.token_hex(16)}; Path=/iserv/auth")])

    def code_form(self):
        digits = (f'<input name="two_factor_login_form[two_factor_code_digit_{place}]">' for place in range(1, 7))
        return Reply(body=self.form("".join(digits) + '<input type="hidden" name="otp">'))

    def dashboard(self, request):
        links = "".join(f'<a href="/iserv/{module}/">{module}</a>' for module in self.modules)
        return (
            f'<nav>{links}<a href="https://elsewhere.example/iserv/poll">Poll</a></nav><p>Anmeldung fehlgeschlagen</p>'
        )

    def unread(self, request):
        return {"status": "success", "data": {"count": len(self.notifications), "notifications": self.notifications}}

    def feed(self, request):
        calendars, query = {}, request.url.params
        for event in self.events:
            if query["start"] <= event["start"][:10] < query["end"]:
                self.hashes.add(fresh := secrets.token_hex(16))
                calendars.setdefault(event["calendarId"], []).append(event | {"id": fresh[:6], "hash": fresh})
        return calendars or []

    def delete_event(self, request):
        assert (request.method, request.content) == ("POST", b"")
        self.hashes.remove(request.url.params["hash"])
        self.deleted.append(dict(request.url.params))
        return {"status": "success", "subject": "", "lastPageHash": ""}

    def messenger(self, request):
        embedded = {"messenger_authentication": self.new_token() if self.token_style == "page" else None}
        return f'<p>Messenger</p><script type="application/json" id="php-data">{json.dumps(embedded)}</script>'

    def authenticate(self, request):
        if self.matrix is None or request.headers.get("Origin") != f"https://{self.host}":
            return Reply(500)
        login = self.new_token()
        return login if self.token_style == "flat" else {"messenger_authentication": login | {"iserv_token": "t0p"}}

    def new_token(self):
        self.exchanges += 1
        self.token = (login := self.matrix.log_in())["access_token"]
        return login


def cookie(request, name):
    jar = SimpleCookie(request.headers.get("Cookie", ""))
    return jar[name].value if name in jar else None


def take(faults, request):
    fault = next((each for each in faults if re.search(each[0], f"{request.method} {request.url.path}")), None)
    if fault:
        faults.remove(fault)
    return fault


def relay(request, url):
    kept = {
        name: value for name, value in request.headers.items() if name in ("authorization", "content-type", "depth")
    }
    options = {"content": request.content, "verify": CLIENT_TLS, "trust_env": False, "timeout": 120}
    response = httpx2.request(request.method, url, headers=kept | {"X-Script-Name": "/caldav"}, **options)
    passed = [(name, value) for name, value in response.headers.items() if name in ("www-authenticate", "location")]
    return Reply(response.status_code, response.content, response.headers.get("Content-Type", ""), passed)


class Server(ThreadingHTTPServer):
    def server_bind(self):
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def finish_request(self, request, client_address):
        with suppress(OSError), SERVER_TLS.wrap_socket(request, server_side=True) as secured:
            self.school.connections.append(secured)
            super().finish_request(secured, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

    def respond(self):
        school, body = self.server.school, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = f"https://{school.host}{self.path}"
        reply = school.answer(httpx2.Request(self.command, url, headers=self.headers.items(), content=body))
        if reply is None:
            self.close_connection = True
            return
        content = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in [*reply.headers, ("Content-Type", reply.type), ("Content-Length", len(content))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PROPFIND = do_REPORT = respond

    def log_message(self, *_):
        pass
