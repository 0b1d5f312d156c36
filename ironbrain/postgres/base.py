"""Django's PostgreSQL backend, with fewer round trips and less planning."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper

TRUSTED_SECONDS = 0.5


class DatabaseWrapper(base.DatabaseWrapper):
    _checked_at = float("-inf")

    def close_if_health_check_failed(self) -> None:
        """Django would ask before each request. A server that answered just now has had no time to restart."""
        if not self.health_check_done and time.monotonic() - self._checked_at > TRUSTED_SECONDS:
            super().close_if_health_check_failed()
            self._checked_at = time.monotonic()
        self.health_check_done = True

    @contextmanager
    def planning_cursor(self) -> Iterator[CursorWrapper]:
        """The server keeps the plans of its statements. Django's option would hold for all, and breaks some."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        driver = self.connection
        usual = driver.cursor_factory, driver.prepare_threshold
        driver.cursor_factory, driver.prepare_threshold = base.ServerBindingCursor, 0
        try:
            with self.cursor() as cursor:
                yield cursor
        finally:
            driver.cursor_factory, driver.prepare_threshold = usual
