class BridgeError(Exception):
    """Why a request got no answer, in the shape of the platform's own errors."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(f"{message} {hint}")
        self.code = code
        self.details = {"code": code, "message": message, "hint": hint}


def connection_failed(message: str) -> BridgeError:
    hint = "Ask the person to check that Ironbrain is running and that IRONBRAIN_API_BASE_URL names it, then try again."
    return BridgeError("connection_failed", message, hint)


def no_answer(message: str) -> BridgeError:
    hint = (
        "The call may have arrived. Once Ironbrain answers again, look at list_actions before proposing anything anew, "
        "or repeat the call with the same idempotencyKey."
    )
    return BridgeError("connection_failed", message, hint)


def auth_failed(message: str, hint: str = "Call again, or run `ironbrain-mcp login`, to sign in anew.") -> BridgeError:
    return BridgeError("auth_failed", message, hint)
