"""A desktop client's view of `ironbrain-mcp`: a home folder, a browser and lines of JSON."""

import json
import os
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import ExitStack
from queue import Queue

from mcp import StdioServerParameters

from outbox.demo.servers import free_port
from tests.lab.background import eventually
from tests.lab.environment import CHECKOUT, new_folder

COMMAND = [sys.executable, "-m", "mcpserver.bridge"]
# Real browsers chatter on standard output too.
BROWSER = '#!/bin/sh\necho "Opening in existing browser session."\necho "$1" >> "$HOME/opened"\n'


class Desktop(ExitStack):
    def __init__(self, platform_url):
        super().__init__()
        self.home = new_folder("home")
        (browser := self.home / "browser").write_text(BROWSER)
        browser.chmod(0o755)
        (self.home / "opened").touch()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "BROWSER": str(browser),
            "PYTHONPATH": str(CHECKOUT),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "IRONBRAIN_API_BASE_URL": f"{platform_url}/api",
            "IRONBRAIN_OAUTH_REDIRECT_URI": f"http://127.0.0.1:{free_port()}/callback",
        }

    @property
    def opened(self):
        return (self.home / "opened").read_text().split()

    def next_tab(self, already=0):
        return eventually(lambda: self.opened[already:])[0]

    @property
    def login_file(self):
        (path,) = self.home.glob(".config/ironbrain/bridge/login-*.json")
        return path

    def start(self, *arguments, **environment):
        bridge = Bridge([*COMMAND, *arguments], self.environment | environment)
        self.callback(bridge.close)
        return bridge

    def stdio(self, **environment):
        return StdioServerParameters(command=COMMAND[0], args=COMMAND[1:], env=self.environment | environment)

    def run(self, *arguments, stdin="", **environment):
        options = {"env": self.environment | environment, "capture_output": True, "text": True, "timeout": 60}
        return subprocess.run([*COMMAND, *arguments], input=stdin, **options)


class Bridge:
    def __init__(self, command, environment):
        self.process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.replies, self.notices, self.last_id = defaultdict(Queue), [], 0
        self.reader = threading.Thread(target=self.read)
        self.reader.start()

    def read(self):
        for message in map(json.loads, self.process.stdout):
            (self.notices.append if "method" in message else self.replies[message["id"]].put)(message)

    def close(self):
        with self.process:
            self.process.kill()
            self.reader.join()

    def send(self, method, **params):
        """Returns the queue that the reply will arrive in."""
        self.last_id += 1
        reply = self.replies[self.last_id]
        message = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()
        return reply

    def request(self, method, **params):
        return self.send(method, **params).get(timeout=60)["result"]

    def initialize(self):
        self.request(
            "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "", "version": ""}
        )
        return self

    def tools(self):
        return [tool["name"] for tool in self.request("tools/list")["tools"]]

    def call(self, tool="whoami", **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)["structuredContent"]
