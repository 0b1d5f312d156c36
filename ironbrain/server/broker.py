"""Celery's broker where there is no Redis: one table in a SQLite file.

kombu's SQLAlchemy transport takes the write lock for each poll and keeps delivered rows. Here a poll is one read, so
it can run often enough that an approved action starts at once.
"""

import sqlite3
import threading
from functools import cached_property
from queue import Empty
from typing import Any

from filelock import FileLock
from kombu.transport import virtual
from kombu.utils.json import dumps, loads

SCHEMA = """
PRAGMA journal_mode=WAL;
PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS message (id INTEGER PRIMARY KEY, queue TEXT NOT NULL, payload TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS message_queue ON message (queue, id);
"""
FIRST = "SELECT min(id) FROM message WHERE queue = ?"


class Channel(virtual.Channel):  # type: ignore[misc]
    def __init__(self, connection: "Transport", **options: Any) -> None:
        super().__init__(connection, **options)
        self.path = connection.client.transport_options["path"]
        self.lock = threading.Lock()

    @cached_property
    def database(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
        with FileLock(f"{self.path}.lock"):  # The switch to WAL does not wait for other connections.
            database.executescript(SCHEMA)
        return database

    def query(self, statement: str, *values: str) -> list[Any]:
        with self.lock:
            return [row[0] for row in self.database.execute(statement, values)]

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        self.query("INSERT INTO message (queue, payload) VALUES (?, ?)", queue, dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        if self.query(FIRST, queue) != [None]:
            for payload in self.query(f"DELETE FROM message WHERE id = ({FIRST}) RETURNING payload", queue):
                return loads(payload)
        raise Empty

    def _size(self, queue: str) -> Any:
        return self.query("SELECT count(*) FROM message WHERE queue = ?", queue)[0]

    def _purge(self, queue: str) -> int:
        return len(self.query("DELETE FROM message WHERE queue = ? RETURNING id", queue))

    def close(self) -> None:
        super().close()
        if database := self.__dict__.pop("database", None):
            database.close()


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    default_connection_params: dict[str, Any] = {}  # With a default host, kombu warns that none was given.
    driver_type = driver_name = "sqlite"
    polling_interval = 0.025
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.OperationalError)

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        # Celery acknowledges tasks, and notices a shutdown, only between two such calls, and asks for 2 s.
        super().drain_events(connection, min(timeout or 0.2, 0.2))
