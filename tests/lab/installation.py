"""The real `ironbrain serve`, on data of its own, driven as an operator would."""

import os
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

from outbox.demo.servers import HOST, free_port
from tests.lab import production
from tests.lab.background import eventually
from tests.lab.environment import CHECKOUT, new_folder
from tests.lab.wire import Wire

OWNER = "owner@example.test"
LOGIN_PASSWORD = "correct-horse-battery-9"


class Installation:
    """With DATABASE_URL or REDIS_URL set, it gets its own of each. `environment` may be changed until `start`.

    It starts with no data, or with a copy of that of `template`, which saves migrating.
    """

    def __init__(self, program=(sys.executable, "-m", "ironbrain"), cwd=CHECKOUT, template=None, **environment):
        self.program, self.cwd, self.template = program, cwd, template
        self.folder, self.port = new_folder("installation"), free_port()
        self.data_dir = self.folder / "data"
        self.url = f"http://localhost:{self.port}"
        self.mcp_url = f"http://{HOST}:{self.port}/api/mcp"
        own = {"IRONBRAIN_DATA_DIR": str(self.data_dir), "IRONBRAIN_PUBLIC_URL": self.url}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
        self.environment = inherited | own | environment
        self.process = None
        (self.folder / "log").touch()

    def __enter__(self):
        self.stack = ExitStack()
        if self.template:
            shutil.copytree(self.template.data_dir, self.data_dir)
        if url := self.environment.get("DATABASE_URL"):
            source = self.template and self.template.environment["DATABASE_URL"]
            self.environment["DATABASE_URL"] = self.stack.enter_context(production.new_database(url, source))
        if self.environment.get("REDIS_URL"):
            self.redis = self.stack.enter_context(production.Redis())
            self.environment["REDIS_URL"] = self.redis.url
        self.stack.callback(self.kill)
        return self

    def __exit__(self, *_):
        self.stack.close()

    def run(self, *arguments, stdin="", check=True):
        """Runs `ironbrain ARGUMENTS` and returns the finished process."""
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, env=self.environment, cwd=self.cwd, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    def migrate(self):
        self.run("shell", "--command", "from ironbrain.server.databases import migrate_tables; migrate_tables()")

    def adduser(self, email=OWNER, *options, organization="Example"):
        done = self.run("adduser", email, "--organization", organization, *options, stdin=f"{LOGIN_PASSWORD}\n")
        return done.stdout.strip()

    def addmail(self, address, password, imap_url=None, smtp_url=None, email=OWNER):
        servers = [f"--{name}={url}" for name, url in {"imap": imap_url, "smtp": smtp_url}.items() if url]
        return self.run("addmail", email, "--address", address, *servers, stdin=f"{password}\n").stdout.strip()

    def addcalendar(self, url, user, password, email=OWNER):
        return self.run("addcalendar", email, "--url", url, "--username", user, stdin=f"{password}\n").stdout.strip()

    def addtoken(self, *scopes, email=OWNER, name="Test agent"):
        return self.run("addtoken", email, "--name", name, *(f"--scope={scope}" for scope in scopes)).stdout.strip()

    def mcp(self, token):
        wire = Wire(self.mcp_url, token)
        self.stack.callback(wire.close)
        return wire

    @property
    def log(self):
        """All that the server has printed."""
        return (self.folder / "log").read_text()

    def start(self, command="serve"):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.program, command, "--port", str(self.port)],
                env=self.environment,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        eventually(self.is_ready, seconds=120)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log
        with suppress(OSError), urllib.request.urlopen(f"http://{HOST}:{self.port}/healthz", timeout=5):
            return True
        return False

    def processes(self):
        """The ids of the server and of all that it started, read from Linux's /proc."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _parent, group = stat.read_text().rpartition(")")[2].split()[:3]
                if int(group) == self.process.pid and state != "Z":
                    found.append(int(stat.parent.name))
        return found

    def stop(self):
        """Asks the server to end, and returns its exit status."""
        self.process.terminate()
        return self.process.wait(90)

    def kill(self):
        """Ends every process at once, as a power cut would."""
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.process = None

    def sign_in(self, page, email=OWNER, password=LOGIN_PASSWORD):
        page.goto(f"{self.url}/accounts/login/")
        page.fill("[name=login]", email)
        page.fill("[name=password]", password)
        page.press("[name=password]", "Enter")
        page.wait_for_url(lambda url: "/accounts/login/" not in url)
