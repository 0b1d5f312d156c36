from dataclasses import dataclass
from typing import Any

from ironbrain.accounts.access import Caller


@dataclass(frozen=True)
class Request:
    caller: Caller
    version: str
    params: dict[str, Any]
    size: int
    """Of the HTTP body, in bytes."""


class ProtocolError(Exception):
    def __init__(self, code: int, message: str, data: Any = None, *, status: int = 200) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"code": code, "message": message} | ({} if data is None else {"data": data})
