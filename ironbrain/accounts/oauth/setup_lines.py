"""What to paste into each client."""

import json
import shutil
import sysconfig
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from ironbrain.accounts.models import Audience
from ironbrain.accounts.oauth.resources import resource_url
from ironbrain.network.addresses import LOOPBACK_NAMES


@dataclass(frozen=True)
class SetupLine:
    client: str
    where: str
    text: str
    hosted: bool = False
    """Whether the client calls from its maker's servers, and so needs a public HTTPS address."""


def setup_lines(token: str = "") -> list[SetupLine]:
    """With a personal token, only the clients that can send one."""
    url = resource_url(Audience.MCP)
    server = {"url": url, **({"headers": {"Authorization": f"Bearer {token}"}} if token else {})}
    header = f' --header "Authorization: Bearer {token}"' if token else ""
    env = {"IRONBRAIN_API_BASE_URL": resource_url(Audience.API), **({"IRONBRAIN_ACCESS_TOKEN": token} if token else {})}
    lines = [
        SetupLine("Claude", _("In the settings, under Connectors, add a custom connector."), url, hosted=True),
        SetupLine(
            "Claude Code", _("Run this in a terminal."), f"claude mcp add --transport http ironbrain {url}{header}"
        ),
        SetupLine("ChatGPT", _("In developer mode, create a connector with OAuth."), url, hosted=True),
        SetupLine("Cursor", _("Put this in ~/.cursor/mcp.json."), _config("mcpServers", server)),
        SetupLine(
            "VS Code",
            _("Run “MCP: Open User Configuration” and put this in."),
            _config("servers", {"type": "http", **server}),
        ),
        SetupLine(
            _("Claude Desktop and other stdio clients"),
            _("Put this in the client's MCP configuration, with the full path of ironbrain-mcp."),
            _config("mcpServers", {"command": _bridge(), "env": env}),
        ),
    ]
    return [line for line in lines if not (token and line.hosted)]


def hosted_clients_can_connect() -> bool:
    return settings.PUBLIC_URL.startswith("https://")


def _bridge() -> str:
    """A desktop client has no PATH to speak of. On the server's own computer, the path is known."""
    is_here = urlsplit(settings.PUBLIC_URL).hostname in LOOPBACK_NAMES
    return (is_here and shutil.which("ironbrain-mcp", path=sysconfig.get_path("scripts"))) or "ironbrain-mcp"


def _config(section: str, server: object) -> str:
    return json.dumps({section: {"ironbrain": server}}, indent=2)
