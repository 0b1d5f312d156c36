"""What the walks over operations and pages share."""

import statistics
from contextlib import ExitStack
from http.client import HTTPConnection

from django.db import connections

from outbox.demo.servers import HOST

SLOW_MS = 1500


class Http(HTTPConnection):
    """A kept connection that sends the same headers each time."""

    def __init__(self, installation, **headers):
        super().__init__(HOST, installation.port, timeout=300)
        self.headers = headers

    def ask(self, method, path, body=None):
        self.request(method, path, body, self.headers | {"Content-Type": "application/json"})
        response = self.getresponse()
        return response.status, response.read()


def typical_ms(sample):
    """The median of three samples, which leaves out a cold first one. What is slow is done only once."""
    first = sample()
    return first if first > SLOW_MS else statistics.median([first, sample(), sample()])


def count_queries(work):
    """`work` has to run the product in this process."""
    queries = []
    with ExitStack() as stack:
        for connection in connections.all():
            stack.enter_context(connection.execute_wrapper(lambda run, *query: queries.append(query) or run(*query)))
        work()
    return len(queries)
