"""The few facts of MCP that a relay needs. Importing them from the SDK would take most of a second."""

import base64
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN_VERSIONS = ("2026-07-28",)
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603
LONGEST_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Request:
    id: object
    method: str
    params: Json
    body: bytes

    @property
    def modern_version(self) -> str | None:
        version = as_object(self.params.get("_meta")).get(VERSION_KEY)
        return None if version is None else str(version)

    @property
    def asked_wait(self) -> float:
        arguments = as_object(self.params.get("arguments"))
        try:
            seconds = float(arguments.get("waitSeconds") or arguments.get("wait_seconds") or 0)
        except (TypeError, ValueError):
            return 0
        return min(seconds, LONGEST_WAIT_SECONDS) if seconds > 0 else 0

    def headers(self, negotiated_version: str | None) -> dict[str, str]:
        name = self.params.get(NAMED_BY.get(self.method, ""))
        routing = {
            "MCP-Protocol-Version": self.modern_version or negotiated_version,
            "Mcp-Method": self.method,
            "Mcp-Name": name,
        }
        return {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            **{header: encode_header_value(value) for header, value in routing.items() if isinstance(value, str)},
        }


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def encode_header_value(value: str) -> str:
    if value.isascii() and value.isprintable() and value == value.strip() and not value.startswith("=?base64?"):
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='replace')).decode()}?="
