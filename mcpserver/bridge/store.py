"""Where a login is kept. keyring and filelock are imported on use, since most starts need neither."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field

from mcpserver.bridge.errors import auth_failed
from mcpserver.bridge.files import read_state, write_state
from mcpserver.bridge.settings import Settings, digest

logger = logging.getLogger(__name__)

KEYCHAIN_SERVICE = "ironbrain-mcp"


@dataclass(frozen=True)
class Login:
    client_id: str
    refresh_token: str = field(repr=False)
    access_token: str = field(default="", repr=False)
    expires_at: float = 0

    @property
    def is_fresh(self) -> bool:
        return time.time() < self.expires_at


class LoginStore:
    """One login per platform, client and scopes: in the system keychain where there is one, else in a 0600 file."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._name = digest(settings.platform_url, settings.client_id, settings.scopes)
        self._path = settings.state_dir / f"login-{self._name}.json"
        # The first refresh spends a configured refresh token, and presenting it again would end the login.
        self._configured = digest(settings.refresh_token)

    def load(self) -> Login | None:
        state = read_state(self._path)
        if self._settings.refresh_token and state.get("spent") != self._configured:
            return Login(self._settings.client_id, self._settings.refresh_token)
        try:
            return Login(**(self._from_keychain() if state.get("inKeychain") else state["login"]))
        except (KeyError, TypeError):
            return None

    def save(self, login: Login) -> None:
        place = {"inKeychain": True} if self._to_keychain(login) else {"login": asdict(login)}
        write_state(self._path, {"spent": self._configured, **place})

    def forget(self) -> None:
        if read_state(self._path).get("inKeychain"):
            import keyring

            with suppress(keyring.errors.KeyringError):
                keyring.delete_password(KEYCHAIN_SERVICE, self._name)
        write_state(self._path, {"spent": self._configured})

    @contextmanager
    def locked(self, purpose: str, seconds: float) -> Iterator[None]:
        """Shuts out other threads and other bridges. The system frees the lock of a process that dies."""
        import filelock

        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with filelock.FileLock(self._path.with_suffix(f".{purpose}.lock"), timeout=seconds, mode=0o600):
                yield
        except filelock.Timeout as error:
            raise auth_failed(f"Another ironbrain-mcp has not finished its {purpose}.", "Try again.") from error

    def _from_keychain(self) -> dict[str, object]:
        import keyring

        try:
            return dict(json.loads(keyring.get_password(KEYCHAIN_SERVICE, self._name) or "{}"))
        except keyring.errors.KeyringError as error:
            raise auth_failed(f"The keychain cannot be read: {error}.", "Ask the person to unlock it.") from error

    def _to_keychain(self, login: Login) -> bool:
        import keyring

        try:
            keyring.set_password(KEYCHAIN_SERVICE, self._name, json.dumps(asdict(login)))
            return keyring.get_password(KEYCHAIN_SERVICE, self._name) is not None  # The null backend drops it.
        except Exception as error:  # Backends raise their system's own errors, and a new token must not be lost.
            logger.debug("No keychain (%s): the login is kept in %s", error, self._path)
            return False
