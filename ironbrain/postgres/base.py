"""Django's PostgreSQL backend, with fewer round trips and less planning."""

import time
from collections.abc import Sequence
from typing import Any

from django.db import NotSupportedError
from django.db.backends.postgresql import base

TRUSTED_SECONDS = 0.5


class DatabaseWrapper(base.DatabaseWrapper):
    _checked_at = float("-inf")

    def close_if_health_check_failed(self) -> None:
        """Django would ask before each request. A server that answered just now has had no time to restart."""
        if not self.health_check_done and time.monotonic() - self._checked_at > TRUSTED_SECONDS:
            super().close_if_health_check_failed()
            self._checked_at = time.monotonic()
        self.health_check_done = True

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self._cursors: dict[str, Any] = {}
        # On large tables the server would compile a query to machine code, which costs a short one more than it saves.
        self.connection.execute("SET jit = off")

    def fetch_planned(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """The server keeps the plan. Django's option for that would hold for every query, and breaks some."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        driver = self.connection
        with self.wrap_database_errors:
            if sql not in self._cursors:  # A cursor remembers how to convert its statement's values.
                self._cursors[sql] = base.ServerBindingCursor(driver)  # type: ignore[call-arg]
            usual, driver.prepare_threshold = driver.prepare_threshold, 0
            try:
                self._prepare_cursor(self._cursors[sql]).execute(sql, parameters)  # type: ignore[attr-defined]
                return list(self._cursors[sql].fetchall())
            except NotSupportedError:  # A migration has changed a column's type. The plan would fail for good.
                self.close_at = time.monotonic()
                raise
            finally:
                driver.prepare_threshold = usual
