"""PostgreSQL and Redis on loopback. `python -m tests.lab.production COMMAND…` runs a command against both."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from outbox.demo.servers import HOST, free_port, running
from tests.lab.environment import OUTSIDE, new_folder, with_path


def postgres_program(name):
    return shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


class Postgres:
    def __enter__(self):
        self.folder, self.port = new_folder("postgres"), free_port()
        self.url = f"postgres://ironbrain@{HOST}:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.call("initdb", "--username=ironbrain", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def call(self, program, *arguments):
        command = [postgres_program(program), "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-h {HOST} -p {self.port} -k {self.folder} -N 200"
        self.call("pg_ctl", "start", "--log", self.folder / "log", "--options", options)

    def crash(self):
        self.call("pg_ctl", "stop", "--mode=immediate")


class Redis(ExitStack):
    """It keeps nothing over a restart."""

    def __enter__(self):
        self.folder, self.port = new_folder("redis"), free_port()
        self.url = f"redis://{HOST}:{self.port}/0"
        self.start()
        return self

    def start(self):
        command = ["redis-server", "--bind", HOST, "--port", str(self.port), "--dir", self.folder, "--save", ""]
        self.enter_context(running(command, self.port, self.folder / "log"))

    def crash(self):
        self.close()


@contextmanager
def new_database(url, copy_of=None):
    template = urlsplit(copy_of).path[1:] if copy_of else "template1"
    name = f"test_ironbrain_{secrets.token_hex(4)}"

    def execute(statement):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(statement)

    execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield with_path(url, name)
    finally:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Postgres() as server, new_database(server.url) as database_url, Redis() as redis:
        sys.exit(subprocess.call(sys.argv[1:], env=OUTSIDE | {"DATABASE_URL": database_url, "REDIS_URL": redis.url}))
