"""Only `make test-postgres` runs this file."""

import time

import psycopg
import pytest
from django.db import NotSupportedError, close_old_connections, connection

from ironbrain.postgres.base import TRUSTED_SECONDS


def test_a_connection_that_the_server_has_closed_is_replaced_before_the_next_call(transactional_db, propose):
    propose(subject="Before")
    with psycopg.connect(connection.connection.info.dsn) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid])
    time.sleep(TRUSTED_SECONDS)
    close_old_connections()  # as at the start of a request, which Django's test client leaves out
    assert propose(subject="After")["status"] == "pending_freigabe"


def test_a_plan_that_a_migration_has_made_useless_fails_only_once(transactional_db):
    def read():
        return connection.fetch_planned("SELECT name FROM widened", [])

    connection.ensure_connection()
    with psycopg.connect(connection.connection.info.dsn, autocommit=True) as migrating:
        migrating.execute("CREATE TABLE widened AS SELECT 'Kim'::varchar(10) AS name")
        try:
            assert read() == [("Kim",)]
            migrating.execute("ALTER TABLE widened ALTER name TYPE varchar(20)")
            with pytest.raises(NotSupportedError, match="cached plan"):
                read()
            close_old_connections()
            assert read() == [("Kim",)]
        finally:
            migrating.execute("DROP TABLE widened")
