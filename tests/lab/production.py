"""PostgreSQL and Redis on loopback. `python -m tests.lab.production COMMAND…` runs a command against both."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from outbox.demo.servers import HOST, free_port, running
from tests.lab.environment import OUTSIDE, new_folder, with_path


def postgres_program(name):
    return shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


@contextmanager
def postgres():
    folder, port = new_folder("postgres"), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    if user:
        shutil.chown(folder, user)

    def call(program, *arguments):
        command = [postgres_program(program), "--pgdata", folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    call("initdb", "--username=ironbrain", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
    call("pg_ctl", "start", "--log", folder / "log", "--options", f"-h {HOST} -p {port} -k {folder}")
    try:
        yield f"postgres://ironbrain@{HOST}:{port}/postgres"
    finally:
        call("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def redis():
    folder, port = new_folder("redis"), free_port()
    command = ["redis-server", "--bind", HOST, "--port", str(port), "--dir", folder, "--save", ""]
    with running(command, port, folder / "log"):
        yield f"redis://{HOST}:{port}/0"


@contextmanager
def new_database(url, copy_of=None):
    template = urlsplit(copy_of).path[1:] if copy_of else "template1"
    name = f"test_ironbrain_{secrets.token_hex(4)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield with_path(url, name)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with postgres() as server_url, new_database(server_url) as database_url, redis() as redis_url:
        sys.exit(subprocess.call(sys.argv[1:], env=OUTSIDE | {"DATABASE_URL": database_url, "REDIS_URL": redis_url}))
