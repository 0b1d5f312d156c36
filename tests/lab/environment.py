"""Importing this keeps a test process away from real data, and makes it trust the lab's servers."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from outbox.demo.servers import Authority

ROOT = Path(tempfile.mkdtemp(prefix="ironbrain-lab-"))
ROOT.chmod(0o755)  # Under root, Dovecot and PostgreSQL run as users of their own.
atexit.register(shutil.rmtree, ROOT, ignore_errors=True)

AUTHORITY = Authority(ROOT)
PASSWORD = "lab-password-7Qx"
CHECKOUT = Path(__file__).parents[2]
# For what has to reach a package registry, which the lab's authority did not sign.
OUTSIDE = dict(os.environ)


def new_folder(name):
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=ROOT))
    folder.chmod(0o755)
    return folder


def with_path(url, path):
    return urlsplit(url)._replace(path=f"/{path}").geturl()


for name in [name for name in os.environ if name.startswith("IRONBRAIN_")]:
    del os.environ[name]
os.environ.update(
    IRONBRAIN_DATA_DIR=str(new_folder("data")),
    IRONBRAIN_PRIVATE_HOSTS="127.0.0.1,localhost",
    SSL_CERT_FILE=str(AUTHORITY.ca_file),
)
# Without bytecode, each run and each command compiles the whole project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
if "REDIS_URL" in os.environ and (worker := os.environ.get("PYTEST_XDIST_WORKER")):
    os.environ["REDIS_URL"] = with_path(os.environ["REDIS_URL"], worker.removeprefix("gw"))
