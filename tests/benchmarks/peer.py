"""mcp-email-server, the mail MCP server that one would pick instead."""

import subprocess
import sys
from contextlib import closing, contextmanager

from outbox.demo.servers import HOST, free_port, running
from tests.lab.environment import AUTHORITY, CHECKOUT, OUTSIDE, new_folder
from tests.lab.wire import Wire

RELEASE = "mcp-email-server==1.13.3"
DEFAULT_VENV = CHECKOUT / ".tools" / RELEASE.replace("==", "-")
ACCOUNT = "lab"
RECIPIENT = "kim@example.org"


def install(venv):
    program = venv / "bin" / "mcp-email-server"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pip = [venv / "bin" / "python", "-m", "pip", "--disable-pip-version-check", "--quiet"]
        subprocess.run([*pip, "install", RELEASE], env=OUTSIDE, check=True)
    return program


@contextmanager
def peer(venv, provider):
    home, port = new_folder("peer"), free_port()
    options = {
        "ACCOUNT_NAME": ACCOUNT,
        "EMAIL_ADDRESS": provider.imap.address,
        "FULL_NAME": "Robin",
        "USER_NAME": provider.imap.address,
        "PASSWORD": provider.imap.password,
        "IMAP_HOST": HOST,
        "IMAP_PORT": provider.imap_port,
        "SMTP_HOST": HOST,
        "SMTP_PORT": provider.smtp_port,
        "ALLOWED_RECIPIENTS": RECIPIENT,
        "CREDENTIAL_STORAGE": "plaintext",
        "METADATA_SNAPSHOT_ROWS": 100_000,  # Its best case: left at the default, listing is over three times slower.
    }
    command = [
        *("env", "-i", f"HOME={home}", f"SSL_CERT_FILE={AUTHORITY.ca_file}"),
        *(f"MCP_EMAIL_SERVER_{name}={value}" for name, value in options.items()),
        *(install(venv), "streamable-http", f"--host={HOST}", f"--port={port}"),
    ]
    with running(command, port, home / "log"), closing(Wire(f"http://{HOST}:{port}/mcp")) as wire:
        yield wire.initialize()
