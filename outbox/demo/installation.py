"""Sets the demo up with the commands an operator would use, in a folder that is deleted afterwards."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from outbox.demo import servers, story
from outbox.demo.agent import Agent
from outbox.demo.calendars import fill_calendars
from outbox.demo.mail import fill_mailbox
from outbox.demo.servers import HOST
from outbox.demo.smtp import smtp_server
from outbox.demo.story import ADDRESS

IRONBRAIN = (sys.executable, "-m", "ironbrain")
REAL_INSTALLATION = ("IRONBRAIN_", "DATABASE_URL", "REDIS_URL")


@dataclass(frozen=True)
class Demo:
    url: str
    email: str
    password: str
    token: str
    server: subprocess.Popen[bytes]


@contextmanager
def running_demo(port: int) -> Iterator[Demo]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="ironbrain-demo-")))
        authority, url, password = servers.Authority(folder), f"http://localhost:{port}", secrets.token_hex(6)
        _leave_the_real_installation(folder, url, authority)
        person = "--organization", story.ORGANIZATION, "--name", story.NAME, "--time-zone", str(story.TIME_ZONE)
        _ironbrain("adduser", ADDRESS, *person, password=password)
        _connect_provider(stack, folder, authority)
        token = _ironbrain("addtoken", ADDRESS, "--name", "Demo assistant")
        server = stack.enter_context(servers.running([*IRONBRAIN, "serve", f"--port={port}"], port, folder / "log"))
        Agent(f"http://{HOST}:{port}/api/mcp", token).propose()
        yield Demo(url, ADDRESS, password, token, server)
        if server.poll():
            raise RuntimeError(f"The server stopped:\n{(folder / 'log').read_text()}")


def _leave_the_real_installation(folder: Path, url: str, authority: servers.Authority) -> None:
    for name in [name for name in os.environ if name.startswith(REAL_INSTALLATION)]:
        del os.environ[name]
    os.environ.update(
        DJANGO_SETTINGS_MODULE="outbox.demo.settings",
        IRONBRAIN_DATA_DIR=str(folder),
        IRONBRAIN_PUBLIC_URL=url,
        IRONBRAIN_PRIVATE_HOSTS=HOST,
        SSL_CERT_FILE=str(authority.ca_file),
    )


def _connect_provider(stack: ExitStack, folder: Path, authority: servers.Authority) -> None:
    password = secrets.token_hex(16)
    imap = stack.enter_context(servers.pymap(folder, authority.server_file, ADDRESS, password))
    smtp = stack.enter_context(smtp_server(folder / "delivered", authority, password))
    fill_mailbox(imap, password, authority.client_context())
    urls = f"--imap=imap://{HOST}:{imap}", f"--smtp=smtp://{HOST}:{smtp}"
    _ironbrain("addmail", ADDRESS, "--address", ADDRESS, *urls, password=password)

    caldav = stack.enter_context(servers.radicale(folder, authority.server_file, {ADDRESS: password}))
    url = f"https://{HOST}:{caldav}/"
    fill_calendars(url, password, authority.client_context())
    _ironbrain("addcalendar", ADDRESS, "--url", url, "--username", ADDRESS, password=password)


def _ironbrain(*arguments: str, password: str = "") -> str:
    return subprocess.check_output([*IRONBRAIN, *arguments], input=password, text=True).strip()
