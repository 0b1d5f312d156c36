"""Only `make test-postgres` runs this file."""

import time

import psycopg
from django.db import close_old_connections, connection

from ironbrain.postgres.base import TRUSTED_SECONDS


def test_a_connection_that_the_server_has_closed_is_replaced_before_the_next_call(transactional_db, propose):
    propose(subject="Before")
    with psycopg.connect(connection.connection.info.dsn) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid])
    time.sleep(TRUSTED_SECONDS)
    close_old_connections()  # as at the start of a request, which Django's test client leaves out
    assert propose(subject="After")["status"] == "pending_freigabe"
