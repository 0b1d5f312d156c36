"""Tasks that a test can watch and hold through files in the data folder."""

import os

from django.conf import settings

from ironbrain.celery import app, every
from tests.lab.background import eventually


@app.task(name="probe")
def probe(name, until=None):
    (settings.DATA_DIR / f"{name}.started").touch()
    if until:
        eventually((settings.DATA_DIR / until).exists, seconds=120)
    (settings.DATA_DIR / f"{name}.done").write_text(str(os.getpid()))


@every(0.5)
def tick():
    (settings.DATA_DIR / "tick.done").write_text(str(os.getpid()))
