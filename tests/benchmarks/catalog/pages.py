"""Every route that answers a GET, the Django admin's included."""

import itertools
import re
from collections import defaultdict
from contextlib import closing
from functools import partial
from urllib.parse import urljoin, urlsplit
from uuid import uuid4

from django.test import Client
from django.urls import Resolver404, get_resolver, resolve

from ironbrain.accounts.invitations import invite
from ironbrain.accounts.models import ConnectedAccount, Person
from ironbrain.accounts.resets import link_from_operator
from outbox.content import thaw
from outbox.inspection.recipients import evidence_path
from outbox.models import Action, Rule, Status
from tests.benchmarks.catalog.timing import SLOW_MS, Http, count_queries, typical_ms
from tests.benchmarks.rows import time_ms
from tests.ironbrain.accounts.oauth.flow import Flow
from tests.lab.installation import LOGIN_PASSWORD, OWNER
from tests.outbox.examples import MAIL

LINK = re.compile(r'(?:href|hx-get)="([^"#]+)')
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
GUESSES = 100
FILE = {"name": "notes.txt", "contentBase64": "Tm90ZXM="}


class Pages:
    """Finds a path for each route: by following links, and else by filling in the ids that other paths had."""

    def __init__(self, stage):
        self.stage = stage
        self.paths, self.answers, self.values = {}, {}, defaultdict(dict)
        accounts = ConnectedAccount.objects.filter(owner=stage.member.person).order_by("-created_at")
        one_of_each = {(account.kind, *account.features): account.id for account in accounts}
        self.values["account_id"] = dict.fromkeys([stage.grown.account.id, *one_of_each.values()])
        waiting = dict(Action.objects.filter(status=Status.PENDING).values_list("kind", "id"))
        with self.connect() as http:
            self.paths |= {f"/outbox/<action_id>, {kind}": f"/outbox/{id}" for kind, id in waiting.items()}
            self.values["action_id"] = dict.fromkeys(waiting.values())
            self.follow(http, [*self.paths.values(), *unlinked(stage, next(iter(waiting.values())))])
            for route in routes():
                self.follow(http, itertools.islice(self.guesses(route), GUESSES))

    def connect(self):
        """Signs in anew, since some pages ask for the password again after a few minutes."""
        self.browser = Client()
        self.browser.post("/accounts/login/", {"login": OWNER, "password": LOGIN_PASSWORD})
        return closing(Http(self.stage.installation, Cookie=f"sessionid={self.browser.cookies['sessionid'].value}"))

    def guesses(self, route):
        names = PARAMETER.findall(route)
        if names and route.startswith("admin/"):  # Its lists link to all rows that there are.
            return
        for values in itertools.product(*(self.values[name] or [uuid4()] for name in names)):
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
        ours = (route for route in routes() if not route.startswith("admin/"))
        return {route: self.answers.get(route) for route in ours if self.answers.get(route) != 200}

    def walk(self, wanted):
        with self.connect() as http:
            for name in filter(wanted, self.paths):
                path = self.paths[name]
                milliseconds = typical_ms(partial(time_ms, partial(get, http, path)))
                yield name, "page", milliseconds
                if milliseconds < SLOW_MS:
                    yield name, "queries", count_queries(partial(self.browser.get, path))


def unlinked(stage, action_id):
    """Pages that only a link from elsewhere leads to, or that need something which no example has."""
    caller = stage.member.caller
    stage.member.set_mode("trash_email", "Ask")
    yield f"/settings/rules/{Rule.objects.get().id}"
    yield f"/outbox/older?section=waiting&after={action_id}"
    stage.limit_agent(stage.grown.account_ids)
    yield evidence_path("mail", stage.agent.call("list_emails")["items"][0]["id"])
    action = stage.member.action(stage.agent.call("enqueue_send_email", **MAIL, attachments=[FILE]))
    yield f"/outbox/{action.id}/files/{thaw(action, action.current_revision()).attachments[0].key}"
    stage.limit_agent(None)
    yield Flow(None).url()
    yield urlsplit(invite(caller, "invited@example.test", "member")).path
    yield urlsplit(link_from_operator(Person.objects.exclude(id=caller.person.id).first())).path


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
