"""Settings that add the tasks of `probe_tasks`."""

from ironbrain.settings import *  # noqa: F403

CELERY_IMPORTS = ["tests.ironbrain.server.probe_tasks"]
