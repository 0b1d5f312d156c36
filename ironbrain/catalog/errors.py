from typing import Any

from ironbrain.stored_text import in_english, translated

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

    `message` names the cause and `hint` says what to do next. Both are English, whoever's request it was, so they
    may be stored or handed to an agent. `str()` gives them in the reader's language.
    """

    def __init__(self, code: str, message: object, hint: object = "") -> None:
        self.code, self.message, self.hint = code, in_english(message), in_english(hint)
        super().__init__(self.message)

    @property
    def status(self) -> int:
        # The remaining codes all say that things are not in a state to do this.
        return STATUS_BY_CODE.get(self.code, 409)

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "hint": self.hint}

    def __str__(self) -> str:
        return f"{translated(self.message)} {translated(self.hint)}".strip()


def invalid(message: object, hint: object = "") -> Refusal:
    return Refusal("invalid_arguments", message, hint)
