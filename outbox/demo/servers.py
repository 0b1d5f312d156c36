"""Throwaway IMAP and CalDAV servers on loopback, with certificates from a throwaway authority."""

import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import trustme

HOST = "127.0.0.1"
START_SECONDS = 60


class Authority:
    """Clients trust it when SSL_CERT_FILE names `ca_file`."""

    def __init__(self, folder: Path) -> None:
        self.ca = trustme.CA()
        self.ca_file = folder / "ca.pem"
        self.ca.cert_pem.write_to_path(self.ca_file)
        self.server_file = folder / "server.pem"
        self.ca.issue_cert("localhost", HOST).private_key_and_cert_chain_pem.write_to_path(self.server_file)

    def server_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self.server_file)
        return context

    def client_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.ca_file)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(command: Sequence[str | Path], port: int, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Keeps a server running, from the moment it listens on `port`."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{' '.join(map(str, command))} did not start:\n{log.read_text()}")
            time.sleep(0.02)
        yield process
    finally:
        process.terminate()
        process.wait()


def is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
        return True
    return False


@contextmanager
def pymap(folder: Path, certificate: Path, user: str, password: str) -> Iterator[int]:
    """An in-memory IMAP server with STARTTLS and one empty INBOX. Yields its port."""
    port = free_port()
    command = [
        *(sys.executable, "-c", "from pymap.main import main; main()"),
        *(f"--host={HOST}", f"--port={port}", f"--cert={certificate}", f"--key={certificate}"),
        *("--no-service=managesieve", "dict", f"--demo-user={user}", f"--demo-password={password}"),
    ]
    with running(command, port, folder / "pymap.log"):
        yield port


@contextmanager
def radicale(folder: Path, certificate: Path, logins: dict[str, str]) -> Iterator[int]:
    """A CalDAV server over TLS. It reads `folder`/users again at each login. Yields its port."""
    port = free_port()
    (folder / "users").write_text("".join(f"{user}:{password}\n" for user, password in logins.items()))
    command = [
        *(sys.executable, "-m", "radicale", "--config=", f"--server-hosts={HOST}:{port}"),
        *("--server-ssl=True", f"--server-certificate={certificate}", f"--server-key={certificate}"),
        *("--auth-type=htpasswd", f"--auth-htpasswd-filename={folder}/users", "--auth-htpasswd-encryption=plain"),
        *("--auth-delay=0", f"--storage-filesystem-folder={folder}/calendars", "--logging-level=warning"),
    ]
    with running(command, port, folder / "radicale.log"):
        yield port
