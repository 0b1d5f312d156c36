"""The messenger, which is a Matrix server. No call here sends a read receipt."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal

from ..markup import Document, unrecognized
from .answers import Json, json_of
from .link import Link, Witness, checked

T = TypeVar("T")


class Matrix:
    def __init__(self, link: Link) -> None:
        self.link = link

    @property
    def user_id(self) -> str:
        return self._login()["user_id"]

    def get(self, shape: type[T], *path: str, **params: Any) -> T:
        response = self._authorized(partial(self.link.read, _url(path), params=params))
        if response.status_code in (400, 403, 404):
            raise Refusal("not_found", _("The messenger has no such room, message or user for this account."))
        return json_of(response, shape)

    def write(self, witness: Witness, method: str, *path: str, body: Json) -> Json:
        response = self._authorized(partial(self.link.write, method, _url(path), witness, json=body))
        if response.status_code == 403:
            raise Refusal("server_refused", _("The messenger does not allow this account to do that in this room."))
        return json_of(response, Json)

    def _authorized(self, send: Callable[..., httpx2.Response]) -> httpx2.Response:
        token = ""
        for _try in range(2):
            token = self._login(rejected=token)["access_token"]
            response = send(headers={"Authorization": f"Bearer {token}"})
            if response.status_code != 401:
                return response
        raise Refusal("auth_failed", _("The messenger does not accept the session that IServ has just issued."))

    def _login(self, rejected: str = "") -> dict[str, str]:
        with self.link.lock:
            if self.link.matrix.get("access_token", rejected) == rejected:
                self.link.matrix = self._exchange(rejected)
            return self.link.matrix

    def _exchange(self, rejected: str) -> dict[str, str]:
        page = Document(checked(self.link.get("/iserv/messenger/")))
        for embedded in page.embedded("script#php-data"):
            if (found := _credentials(embedded)) and found["access_token"] != rejected:
                return found
        path, headers = "/iserv/messenger/authenticate", {"Origin": str(self.link.browser.origin).rstrip("/")}
        response = self.link.post(path, headers=headers)
        if response.status_code == 405:
            response = self.link.get(path)
        if found := _credentials(json_of(response, Json)):
            return found
        raise unrecognized()


def _credentials(answer: Any) -> dict[str, str]:
    inner = (answer.get("messenger_authentication") or answer) if isinstance(answer, dict) else None
    match inner:
        case {"access_token": str(token), "user_id": str(user)} if token:
            return {"access_token": token, "user_id": user}
    return {}


def _url(path: tuple[str, ...]) -> str:
    return "/_matrix/client/v3/" + "/".join(quote(part, safe="") for part in path)
