"""Celery finds this module by its name, and so learns of the crews."""

from .agents import working  # noqa: F401
from .stream import watching  # noqa: F401
