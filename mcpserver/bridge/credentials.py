"""The bearer token for each request: a personal token, or a login that is kept fresh."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

from mcpserver.bridge.background import in_background
from mcpserver.bridge.errors import BridgeError, auth_failed
from mcpserver.bridge.oauth import AuthorizationServer, RefusedError
from mcpserver.bridge.settings import Settings
from mcpserver.bridge.store import Login, LoginStore
from mcpserver.bridge.web import Web

logger = logging.getLogger(__name__)

SIGN_IN_SECONDS = 600
REFRESH_SECONDS = 30


class PersonalToken:
    def __init__(self, settings: Settings) -> None:
        self._token = settings.personal_token
        self._hint = (
            f"Ask the person to make a token under Connected agents at {settings.platform_url} and to set "
            "IRONBRAIN_ACCESS_TOKEN to it, or to set IRONBRAIN_AUTH_MODE=oauth."
        )

    def token(self, *, rejected: str = "", insist: bool = False, patience: float = 0) -> str:
        if not self._token:
            raise auth_failed("IRONBRAIN_ACCESS_TOKEN is not set.", self._hint)
        if rejected:
            raise auth_failed("The personal token is wrong, expired or revoked.", self._hint)
        return self._token


class OAuthLogin:
    def __init__(self, settings: Settings, web: Web, on_sign_in: Callable[[], None] = lambda: None) -> None:
        self._settings = settings
        self._web = web
        self._on_sign_in = on_sign_in
        self._store = LoginStore(settings)
        self._login: Login | None = None
        self._starting = threading.Lock()
        self._signing_in: Future[None] | None = None
        self._url = ""

    def token(self, *, rejected: str = "", insist: bool = False, patience: float = 0) -> str:
        """Without a login, opens the browser. Once the person has declined, only for a caller that `insist`s."""
        login = self._current(rejected)
        if login is None:
            signing_in = self._start_sign_in(insist)
            if wait([signing_in], patience).done:
                signing_in.result()
                login = self._current(rejected)
        if login is None:
            where = f"in the browser tab that opened, or at {self._url}" if self._url else "in their browser"
            raise auth_failed("Not signed in to Ironbrain.", f"Ask the person to allow access {where} and call again.")
        return login.access_token

    def sign_in(self) -> None:
        import webbrowser

        from mcpserver.bridge.browser import Listener

        server = AuthorizationServer(self._settings, self._web)
        with Listener(self._settings.redirect_uri) as listener:
            attempt = server.begin(listener.redirect_uri)
            self._url = server.authorization_url(attempt)
            logger.warning("Sign in to Ironbrain at %s", self._url)
            in_background(lambda: webbrowser.open(self._url))
            listener.wait(
                state=attempt.state,
                finish=lambda answer: self._keep(server.finish(attempt, answer)),
                platform_url=server.issuer,
                seconds=SIGN_IN_SECONDS,
            )

    def sign_out(self) -> None:
        with self._store.locked("refresh", REFRESH_SECONDS):
            login = self._store.load()
            self._store.forget()
        try:
            if login:
                AuthorizationServer(self._settings, self._web).revoke(login)
        except BridgeError as error:
            message = f"The login is gone from this device, but was not revoked. {error.details['message']}"
            raise BridgeError(error.code, message, "Revoke it under Connected agents.") from error

    def _current(self, rejected: str) -> Login | None:
        login = self._login
        if not _is_usable(login, rejected):
            login = self._store.load()
        if login and not _is_usable(login, rejected):
            login = self._refresh(rejected)
        self._login = login
        return login

    def _refresh(self, rejected: str) -> Login | None:
        # A refresh token works once, and a second use ends the login. So look again while holding the lock.
        with self._store.locked("refresh", REFRESH_SECONDS):
            login = self._store.load()
            if login is None or _is_usable(login, rejected):
                return login
            try:
                login = AuthorizationServer(self._settings, self._web).refresh(login)
            except RefusedError as error:
                logger.warning("The login has ended. %s", error.details["message"])
                self._store.forget()
                return None
            self._store.save(login)
            return login

    def _start_sign_in(self, insist: bool) -> Future[None]:
        with self._starting:
            last = self._signing_in
            if last and (not last.done() or (self._url and last.exception() and not insist)):
                return last
            self._url = ""
            self._signing_in = in_background(self._sign_in_if_needed)
            return self._signing_in

    def _sign_in_if_needed(self) -> None:
        # Desktop clients often start two bridges. The second finds the login of the first.
        with self._store.locked("sign-in", SIGN_IN_SECONDS):
            if self._store.load() is None:
                self.sign_in()
        self._on_sign_in()

    def _keep(self, login: Login) -> None:
        with self._store.locked("refresh", REFRESH_SECONDS):
            self._store.save(login)


def _is_usable(login: Login | None, rejected: str) -> bool:
    return login is not None and login.is_fresh and login.access_token != rejected
