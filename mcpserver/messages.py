from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcp_types import INTERNAL_ERROR, INVALID_PARAMS
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal


@dataclass(frozen=True)
class Request:
    caller: Caller
    version: str
    params: dict[str, Any]
    headers: Mapping[str, str]
    size: int
    """Of the HTTP body, in bytes."""
    sent_ahead: list[dict[str, Any]] = field(default_factory=list)
    """Messages for the client, which go out before the result."""

    @property
    def is_modern(self) -> bool:
        return self.version in MODERN_PROTOCOL_VERSIONS


class ProtocolError(Exception):
    def __init__(self, code: int, message: str, data: Any = None, *, status: int = 200) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"code": code, "message": message} | ({} if data is None else {"data": data})

    @classmethod
    def of(cls, refusal: Refusal) -> "ProtocolError":
        """For the methods whose result has no place for a failure."""
        code = INVALID_PARAMS if refusal.code == "invalid_arguments" else INTERNAL_ERROR
        return cls(code, str(refusal), {"error": refusal.as_json()})
