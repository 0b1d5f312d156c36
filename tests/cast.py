"""The fixed cast of every test, and agents that call in process, over MCP or REST."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import quote

import pytest
from django.core.cache import cache
from django.db import connections
from django.db.models import F
from django.test import Client

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Membership, Organization, Person, Share
from ironbrain.accounts.scopes import DEFAULT_SCOPES
from ironbrain.accounts.tokens import create_token
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.celery import app
from outbox import content, decisions, execution, rules
from outbox.access import access_action
from outbox.kinds import KINDS
from outbox.models import Action, Status
from tests.lab.environment import PASSWORD
from tests.outbox.examples import MAIL, sending_account


class AgentClient:
    """`call` gives a tool's result, `refused` its error, and `attempt` whichever comes."""

    def __init__(self, row, token, transport):
        self.row, self.token, self.transport = row, token, transport
        self.http = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})
        self.response = None

    def rpc(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.response = self.http.post("/api/mcp", message, content_type="application/json")
        return self.response.json()

    def tools(self):
        return [tool["name"] for tool in self.rpc("tools/list")["result"]["tools"]]

    def attempt(self, tool, /, **arguments):
        return self._over_mcp(tool, arguments) if self.transport == "mcp" else self._over_rest(tool, arguments)

    def call(self, tool, /, **arguments):
        answer = self.attempt(tool, **arguments)
        assert set(answer) != {"error"}, answer
        return answer

    def refused(self, tool, /, **arguments):
        answer = self.attempt(tool, **arguments)
        assert set(answer) == {"error"}, answer
        return answer["error"]

    def _over_mcp(self, tool, arguments):
        reply = self.rpc("tools/call", name=tool, arguments=arguments)
        if "error" in reply:
            return reply["error"].get("data") or {"error": reply["error"]}
        result = reply["result"]
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        assert result["isError"] == (set(result["structuredContent"]) == {"error"})
        return result["structuredContent"]

    def _over_rest(self, tool, arguments):
        method, route = OPERATIONS[tool].route.split()
        path = "/api/" + re.sub(r"{(\w+)}", lambda name: quote(str(arguments.pop(name[1])), safe=""), route)
        if method == "GET":
            self.response = self.http.get(path, arguments)
        else:
            self.response = self.http.generic(method, path, json.dumps(arguments, default=str), "application/json")
        assert (self.response.status_code >= 400) == (set(self.response.json()) == {"error"})
        return self.response.json()


@dataclass
class Member:
    membership: Membership

    @property
    def person(self):
        return self.membership.person

    @property
    def organization(self):
        return self.membership.organization

    @property
    def caller(self):
        return Caller(Membership.objects.get(id=self.membership.id))

    def agent(self, *scopes, transport="mcp", name="Assistant", **options):
        row, token = create_token(self.caller, name=name, scopes=scopes or DEFAULT_SCOPES, **options)
        return AgentClient(row, token, transport)

    def browser(self, *, csrf=False):
        client = Client(enforce_csrf_checks=csrf)
        client.force_login(self.person)
        return client

    def given(self, account, level="user"):
        return Share.objects.create(account_id=account.id, membership=self.membership, level=level)

    def action(self, action):
        """The row of an action that an agent was given."""
        return access_action(self.caller, action["id"] if isinstance(action, dict) else action.id)

    def confirm(self, action):
        row = self.action(action)
        decisions.confirm(self.caller, row, row.revision)

    def edit(self, action, **changes):
        """Submits the edit form with these fields changed."""
        row = self.action(action)
        kind, frozen = KINDS[row.kind], content.thaw(row, row.current_revision())
        shown = {field.name: field.value() for field in kind.form(row, frozen) if field.value() is not None}
        form = kind.form(row, frozen, shown | changes)
        assert form.is_valid(), form.errors
        decisions.edit(self.caller, row, row.revision, form)

    def reject(self, action, reason=""):
        decisions.reject(self.caller, self.action(action), reason)

    def carry_out(self, action):
        """Confirms, lets the worker run, and gives the row."""
        self.confirm(action)
        work()
        return self.action(action)

    def set_mode(self, kind, mode, threshold=0.8):
        rules.set_mode(self.caller, kind, mode, threshold)


def join(organization, email, role):
    person = Person.objects.create_user(
        email, PASSWORD, name=email.partition("@")[0].title(), time_zone="Europe/Berlin"
    )
    return Member(Membership.objects.create(person=person, organization=organization, role=role))


def work():
    """Does in this thread what a worker does with each action that is due."""
    for action in Action.objects.filter(status=Status.APPROVED).order_by("not_before"):
        execution.run(str(action.id))


def at_once(*calls):
    """Runs the calls in threads that start together, and gives each one's result or Refusal."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        try:
            return call()
        except Refusal as refusal:
            return refusal
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@contextmanager
def statements():
    """The SQL that is run meanwhile. Django's own capture lacks the text of PostgreSQL's prepared statements."""
    seen = []
    with connections["default"].execute_wrapper(lambda run, sql, *rest: seen.append(sql) or run(sql, *rest)):
        yield seen


def path_of(operation):
    return "/api/" + OPERATIONS[operation].route.split()[1]


def pass_time(**duration):
    """Moves every action's times into the past."""
    times = ("due_at", "not_before", "requeue_at", "expires_at", "changed_at", "lease_until")
    Action.objects.update(**{name: F(name) - timedelta(**duration) for name in times})


@pytest.fixture(autouse=True)
def queued(monkeypatch, settings):
    """The tasks that this process handed to the broker, as (name, arguments). Tests run them with `work`."""
    tasks = []
    monkeypatch.setattr(app, "send_task", lambda name, args=None, *_, **__: tasks.append((name, list(args or ()))))
    monkeypatch.setattr("outbox.reports.QUICK_SECONDS", 0)
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *settings.PASSWORD_HASHERS]
    cache.clear()
    return tasks


@pytest.fixture
def organization(db):
    return Organization.objects.create(name="Northwind")


@pytest.fixture
def owner(organization):
    return join(organization, "robin@example.test", "owner")


@pytest.fixture
def teammate(organization):
    return join(organization, "sam@example.test", "member")


@pytest.fixture
def outsider(db):
    return join(Organization.objects.create(name="Elsewhere"), "kim@elsewhere.test", "owner")


@pytest.fixture(params=["mcp", "rest"])
def transport(request):
    return request.param


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that use the database get the mail index's too."""
    for item in items:
        if {"db", "transactional_db", "live_server"} & set(item.fixturenames) and not item.get_closest_marker(
            "django_db"
        ):
            transaction = bool({"transactional_db", "live_server"} & set(item.fixturenames))
            item.add_marker(pytest.mark.django_db(databases="__all__", transaction=transaction))


@pytest.fixture
def sender(owner, smtp):
    """The owner's account, which can only send."""
    return sending_account(owner, smtp)


@pytest.fixture
def propose(owner, sender):
    """Proposes an email through `propose.agent`, or through the agent given."""

    def propose(agent=None, /, **changes):
        return (agent or propose.agent).call("enqueue_send_email", **MAIL | changes)

    propose.agent = owner.agent()
    return propose
