"""The installation's keys: from the environment, or made once in the data folder."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured


@dataclass(frozen=True)
class Key:
    variable: str
    file_name: str
    generate: Callable[[], str]

    def source(self, folder: Path) -> str:
        return self.variable if os.environ.get(self.variable) else str(folder / self.file_name)

    def load(self, folder: Path, *, database: Path) -> str:
        if key := os.environ.get(self.variable):
            return key
        path = folder / self.file_name
        if not path.exists():
            if database.exists():
                raise ImproperlyConfigured(
                    f"{database} exists, but its key {path} is missing. Restore that file, or set {self.variable}."
                )
            # Linking a finished file means that processes which start together agree on one key.
            with contextlib.suppress(FileExistsError), private_file(path, os.link) as file:
                file.write(self.generate().encode())
        return path.read_text().strip()

    def store(self, folder: Path, key: str) -> None:
        with private_file(folder / self.file_name, os.replace) as file:
            file.write(key.encode())


SIGNING = Key("IRONBRAIN_SECRET_KEY", "signing.key", lambda: secrets.token_urlsafe(48))
SEALING = Key("IRONBRAIN_SEALING_KEYS", "sealing.key", lambda: Fernet.generate_key().decode())


def load_sealing_keys(folder: Path, *, database: Path) -> list[str]:
    """The first seals; all of them open."""
    found = [key.strip() for key in SEALING.load(folder, database=database).split(",")]
    try:
        for key in found:
            Fernet(key)
    except ValueError:
        raise ImproperlyConfigured(
            f"{SEALING.source(folder)} must hold keys of 32 bytes in base64, as `openssl rand -base64 32` prints them."
        ) from None
    return found


@contextlib.contextmanager
def private_file(path: Path, publish: Callable[[str, Path], None]) -> Iterator[IO[bytes]]:
    """A file of mode 0600 that appears whole or not at all: by `os.replace`, or by `os.link` if it has to be new."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        try:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
            publish(draft.name, path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
