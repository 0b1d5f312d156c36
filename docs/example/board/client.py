from typing import Any

from django.utils.translation import gettext as _
from pydantic import TypeAdapter, ValidationError

from ironbrain.accounts.problems import report_problem
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Schema
from ironbrain.network.addresses import host_of
from ironbrain.network.failures import named_failures
from ironbrain.network.http import http_client
from ironbrain.scrubbing import Scrubber

from .models import Board


class Note(Schema):
    id: int
    text: str


def notes_on(board: Board) -> list[Note]:
    return _ask(board, "GET")


def pin(board: Board, text: str) -> Note:
    return _ask(board, "POST", json={"text": text})[-1]


def _ask(board: Board, method: str, **body: Any) -> list[Note]:
    if board.problem:
        raise Refusal("auth_failed", board.problem)
    with named_failures(host_of(board.url)), http_client() as http:
        response = http.request(method, board.url, headers={"Authorization": f"Bearer {board.secret}"}, **body)
    if response.status_code == 401:
        report_problem(board, message := _("The board does not accept the token."))
        raise Refusal("auth_failed", message)
    try:
        return TypeAdapter(list[Note]).validate_json(Scrubber([board.secret]).text(response.text))
    except ValidationError:
        code = "connection_failed" if response.is_server_error else "server_refused"
        raise Refusal(code, _("The board answered HTTP %d, without notes.") % response.status_code) from None
