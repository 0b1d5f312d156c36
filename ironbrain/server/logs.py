"""One JSON object a line, with the id of the request or task, and never what people or agents wrote."""

import json
import logging
import re
import secrets
import time
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime

from celery import current_task
from django.http import HttpRequest, HttpResponse

logger = logging.getLogger(__name__)

OUR_LOGGERS = ("ironbrain", "outbox", "mcpserver")
# They report on their own machinery. Other libraries quote what a server or a client has sent.
QUOTED_LOGGERS = ("celery", "kombu", "granian", "_granian")
PLAIN_ID = re.compile(r"[\w.-]{8,64}", re.ASCII)
_request_id: ContextVar[str] = ContextVar("request_id", default="")

View = Callable[[HttpRequest], HttpResponse]


def request_id(get_response: View) -> View:
    """Takes over a proxy's `X-Request-ID`, or makes one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        given, started = request.META.get("HTTP_X_REQUEST_ID", ""), time.perf_counter()
        _request_id.set(given if PLAIN_ID.fullmatch(given) else secrets.token_hex(8))
        response = get_response(request)
        response["X-Request-ID"] = _request_id.get()
        if logger.isEnabledFor(logging.INFO):
            # The pattern, since the path of an invitation is a key and a query can hold what was searched for.
            route = request.resolver_match and request.resolver_match.route
            took = round((time.perf_counter() - started) * 1000, 1)
            fields = {"method": request.method, "route": route, "status": response.status_code, "ms": took}
            logger.info("request", extra={"fields": fields})
        return response

    return middleware


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _message(record),
            "requestId": _request_id.get() or (current_task and current_task.request.id),
            "exception": record.exc_info and record.exc_info[1] and _trace(record.exc_info[1]),
            "status": getattr(record, "status_code", None),
            **getattr(record, "fields", {}),
        }
        return json.dumps({name: value for name, value in line.items() if value}, default=str)


def _message(record: logging.LogRecord) -> str:
    """Django and Celery put the path, or the exception's text, into their reports of a failure."""
    if _debugging() or record.name.startswith(OUR_LOGGERS):
        return record.getMessage()
    if record.exc_info or hasattr(record, "request"):
        return "A request or task failed."
    if record.name.startswith(QUOTED_LOGGERS):
        return record.getMessage()
    return f"A library reported a problem in {record.filename}, line {record.lineno}."


def _trace(error: BaseException) -> str:
    """Without the exception's text, which may quote a mail or a row."""
    if _debugging():
        return "".join(traceback.format_exception(error))
    cause = f"{_trace(error.__cause__)}\n" if error.__cause__ else ""
    return f"{cause}Traceback:\n{''.join(traceback.format_tb(error.__traceback__))}{type(error).__qualname__}"


def _debugging() -> bool:
    return logger.isEnabledFor(logging.DEBUG)
