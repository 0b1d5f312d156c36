from typing import Any

STATUS_BY_CODE = {
    "invalid_arguments": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "denied_by_policy": 403,
    "paused": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "too_large": 413,
    "unsupported_media_type": 415,
    "rate_limited": 429,
    "internal_error": 500,
    "auth_failed": 502,
    "connection_failed": 502,
    "server_refused": 502,
}


class Refusal(Exception):
    """A failure that its caller is told about, so its text never holds a secret.

    `message` names the cause and `hint` says what to do next.
    """

    def __init__(
        self,
        code: str,
        message: object,
        hint: object = "",
        *,
        retry_after: int | None = None,
    ) -> None:
        super().__init__(str(message))
        self.code, self.message, self.hint, self.retry_after = (
            code,
            str(message),
            str(hint),
            retry_after,
        )

    @property
    def status(self) -> int:
        # The remaining codes all say that things are not in a state to do this.
        return STATUS_BY_CODE.get(self.code, 409)

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "hint": self.hint}

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


def invalid(message: object, hint: object = "") -> Refusal:
    return Refusal("invalid_arguments", message, hint)
