"""A migrated data folder that outlives a test run, because migrating takes longer than most runs' tests."""

import hashlib
import shutil
from importlib.metadata import version

from filelock import FileLock
from platformdirs import user_cache_path

from tests.lab.environment import CHECKOUT
from tests.lab.installation import Installation

LIBRARIES_WITH_MIGRATIONS = ("django", "django-allauth", "django-oauth-toolkit")
SOURCES = ("ironbrain/**/migrations/*.py", "outbox/**/migrations/*.py", "ironbrain/settings.py")
KEPT = 20


def migrated_sqlite_folder():
    cache = user_cache_path("ironbrain-tests", ensure_exists=True)
    folder = cache / f"migrated-{fingerprint()}"
    with FileLock(cache / "lock"):
        if not folder.exists():
            with Installation(DATABASE_URL="", REDIS_URL="") as installation:
                installation.migrate()
                shutil.copytree(installation.data_dir, cache / "draft", dirs_exist_ok=True).rename(folder)
            for old in sorted(cache.glob("migrated-*"), key=lambda path: path.stat().st_mtime)[:-KEPT]:
                shutil.rmtree(old)
    return folder


def fingerprint():
    files = sorted(file for pattern in SOURCES for file in CHECKOUT.glob(pattern))
    parts = [*map(version, LIBRARIES_WITH_MIGRATIONS), *(file.read_text() for file in files)]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
