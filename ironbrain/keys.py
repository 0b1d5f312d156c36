"""The installation's keys: from the environment, or made once in the data folder."""

import contextlib
import os
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured


def load_key(variable: str, path: Path, *, database: Path) -> str:
    if key := os.environ.get(variable):
        return key
    if not path.exists():
        if database.exists():
            raise ImproperlyConfigured(
                f"{database} exists, but its key {path} is missing. Restore that file, or set {variable}."
            )
        _create(path)
    return path.read_text().strip()


def _create(path: Path) -> None:
    # Linking a finished file means that processes which start together agree on one key.
    with (
        tempfile.NamedTemporaryFile(dir=path.parent) as draft,
        contextlib.suppress(FileExistsError),
    ):
        draft.write(Fernet.generate_key())
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
