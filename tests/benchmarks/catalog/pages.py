"""Every route that answers a GET, the Django admin's included."""

import itertools
import re
from collections import defaultdict
from contextlib import closing
from functools import partial
from urllib.parse import urljoin, urlsplit

from django.urls import Resolver404, get_resolver, resolve

from ironbrain.accounts.models import ConnectedAccount
from outbox.models import Action, Status
from tests.benchmarks.catalog.timing import SLOW_MS, Http, count_queries, typical_ms
from tests.benchmarks.rows import time_ms

LINK = re.compile(r'(?:href|hx-get)="([^"#]+)')
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
GUESSES = 12


class Pages:
    """Finds a path for each route: by following links, and else by filling in the ids that other paths had."""

    def __init__(self, stage, *starts):
        self.stage, self.browser = stage, stage.member.browser()
        self.paths, self.answers, self.values = {}, {}, defaultdict(dict)
        self.cookie = f"sessionid={self.browser.cookies['sessionid'].value}"
        self.values["account_id"] = dict.fromkeys(ConnectedAccount.objects.values_list("id", flat=True))
        waiting = dict(Action.objects.filter(status=Status.PENDING).values_list("kind", "id"))
        with self.connect() as http:
            self.paths |= {f"/outbox/<action_id>, {kind}": f"/outbox/{id}" for kind, id in waiting.items()}
            self.follow(http, [*self.paths.values(), *starts])
            for route in routes():
                self.follow(http, itertools.islice(self.guesses(route), GUESSES))

    def connect(self):
        return closing(Http(self.stage.installation, Cookie=self.cookie))

    def guesses(self, route):
        names = PARAMETER.findall(route)
        for values in itertools.product(*(self.values[name] for name in names)):
            yield "/" + PARAMETER.sub("{}", re.sub(r"^\^|\\Z|[\\$]|(?<=/)\?", "", route)).format(*values)

    def follow(self, http, paths):
        for path in paths:
            try:
                match = resolve(urlsplit(path).path)
            except Resolver404:
                continue
            for name, value in match.kwargs.items():
                self.values[name][value] = None
            if match.route.startswith("api/") or self.answers.get(match.route) in (200, 405):
                continue
            status, body = http.ask("GET", path)
            assert status < 500, (path, status)
            self.answers[match.route] = status
            if status == 200:
                self.paths["/" + re.sub(r"<\w+:", "<", match.route)] = path
                links = (urljoin(path, link.replace("&amp;", "&")) for link in LINK.findall(body.decode("latin-1")))
                self.follow(http, [link for link in links if link.startswith("/")])

    def others(self):
        """The routes that gave no page, with their status. 405 is the target of a form."""
        return {route: self.answers.get(route) for route in routes() if self.answers.get(route) != 200}

    def walk(self):
        with self.connect() as http:
            for name, path in self.paths.items():
                milliseconds = typical_ms(partial(time_ms, partial(get, http, path)))
                yield name, "page", milliseconds
                if milliseconds < SLOW_MS:
                    yield name, "queries", count_queries(partial(self.browser.get, path))


def get(http, path):
    status, _ = http.ask("GET", path)
    assert status == 200, (path, status)


def routes(patterns=None, prefix=""):
    """All but the operations'."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern).removeprefix("^" if prefix else "")
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, route)
        elif not route.startswith("api/"):
            yield route
