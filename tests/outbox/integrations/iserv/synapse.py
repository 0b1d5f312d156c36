"""A real Matrix server for the messenger. It listens on loopback, has no federation, and dials nothing."""

import fcntl
import hmac
import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from urllib.parse import quote

import httpx2
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

from outbox.demo.servers import HOST, free_port, running
from tests.lab.environment import OUTSIDE, PASSWORD, new_folder

RELEASE = "matrix-synapse==1.163.2"
SECRET = "test-only"
STARTED = pytest.StashKey()
UNLIMITED = {"per_second": 1000, "burst_count": 1000}


def install():
    """Into a virtual environment of its own, once per machine. Returns its Python."""
    cache = user_cache_path("ironbrain-tests", ensure_exists=True)
    venv = cache / f"{RELEASE.replace('==', '-')}-{sys.implementation.cache_tag}"
    python, finished = venv / "bin" / "python", venv / "finished"
    with FileLock(cache / "synapse.lock"):
        if not (finished.exists() and python.exists()):
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
            pip = [python, "-m", "pip", "--disable-pip-version-check", "--quiet"]
            subprocess.run([*pip, "install", RELEASE], env=OUTSIDE, check=True)
            finished.touch()
    return python


def configuration(folder, port):
    listener = {"port": port, "bind_addresses": [HOST], "type": "http", "resources": [{"names": ["client"]}]}
    return {
        "server_name": "school.example",
        "report_stats": False,
        "signing_key": f"ed25519 lab {secrets.token_hex(22)[:43]}",
        "media_store_path": str(folder / "media"),
        "pid_file": str(folder / "pid"),
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "listeners": [listener],
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "send_federation": False,
        "registration_shared_secret": SECRET,
        "macaroon_secret_key": SECRET,
        "bcrypt_rounds": 4,
        "rc_message": UNLIMITED,
        "rc_room_creation": UNLIMITED,
        "rc_login": {"address": UNLIMITED, "account": UNLIMITED},
        "rc_joins": {"local": UNLIMITED},
        "rc_invites": {"per_room": UNLIMITED, "per_user": UNLIMITED, "per_issuer": UNLIMITED},
    }


@contextmanager
def synapse():
    python, folder, port = install(), new_folder("synapse"), free_port()
    (folder / "homeserver.yaml").write_text(json.dumps(configuration(folder, port)))
    command = [python, "-m", "synapse.app.homeserver", "-c", folder / "homeserver.yaml"]
    with running(command, port, folder / "log"):
        yield f"http://{HOST}:{port}"


@contextmanager
def shared_synapse(folder):
    """One for all workers of a run. Whichever needs it first starts it, and stops it when the others are done."""
    address = folder / "synapse.url"
    with (folder / "synapse.users").open("w") as users, ExitStack() as own:
        fcntl.flock(users, fcntl.LOCK_SH)
        with FileLock(folder / "synapse.start"):
            if not address.exists():
                address.write_text(own.enter_context(synapse()))
                own.callback(address.unlink)
                own.callback(fcntl.flock, users, fcntl.LOCK_EX)
        yield address.read_text()


def synapse_of(request):
    """A function and no fixture, because tests/catalog needs it too."""
    session = request.getfixturevalue("request").session
    if STARTED not in session.stash:
        folder, stack = request.getfixturevalue("tmp_path_factory").getbasetemp(), ExitStack()
        session.addfinalizer(stack.close)
        url = stack.enter_context(shared_synapse(folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder))
        session.stash[STARTED] = Synapse(url)
    return session.stash[STARTED]


class Synapse:
    def __init__(self, url):
        self.http = httpx2.Client(base_url=url, trust_env=False, timeout=120, verify=False)  # no TLS: loads no roots

    def new_user(self, name):
        local, path = f"u{secrets.token_hex(8)}", "/_synapse/admin/v1/register"  # Synapse refuses a name of digits.
        nonce = self.http.get(path).json()["nonce"]
        mac = hmac.new(SECRET.encode(), f"{nonce}\0{local}\0{PASSWORD}\0notadmin".encode(), "sha1").hexdigest()
        form = {"nonce": nonce, "username": local, "displayname": name, "password": PASSWORD, "mac": mac}
        made = self.http.post(path, json=form).raise_for_status().json()
        return MatrixUser(self.http, made["user_id"], made["access_token"])


@dataclass
class MatrixUser:
    """A view of the messenger that does not go through Ironbrain."""

    http: httpx2.Client
    id: str
    token: str

    def call(self, method, *path, body=None, token=None, **query):
        url = "/_matrix/client/v3/" + "/".join(quote(part, safe="") for part in path)
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return self.http.request(method, url, json=body, params=query, headers=headers).raise_for_status().json()

    def log_in(self):
        identifier = {"type": "m.id.user", "user": self.id}
        return self.call(
            "POST", "login", body={"type": "m.login.password", "identifier": identifier, "password": PASSWORD}
        )

    def new_room(self, *others, **options):
        room = self.call("POST", "createRoom", body={"invite": [other.id for other in others], **options})["room_id"]
        for other in others:
            other.call("POST", "rooms", room, "join", body={})
        return room

    def send(self, room, content, kind="m.room.message"):
        body = {"msgtype": "m.text", "body": content} if isinstance(content, str) else content
        return self.call("PUT", "rooms", room, "send", kind, secrets.token_hex(8), body=body)["event_id"]

    def encrypt(self, room):
        self.call("PUT", "rooms", room, "state", "m.room.encryption", body={"algorithm": "m.megolm.v1.aes-sha2"})

    def texts(self, room):
        events = self.call("GET", "rooms", room, "messages", dir="f", limit=200)["chunk"]
        return [event["content"].get("body") for event in events if event["type"] == "m.room.message"]
