import base64
import json

import pytest

from outbox.demo.servers import free_port
from outbox.models import Action
from tests.cast import AgentClient, at_once, path_of
from tests.outbox.examples import MAIL


@pytest.fixture
def agent(owner, sender, transport):
    return owner.agent(transport=transport)


@pytest.fixture
def one_minute(monkeypatch):
    monkeypatch.setattr("ironbrain.catalog.ratelimit.WINDOW", 10**10)


def test_calls_are_limited_per_agent(agent, owner, settings, one_minute):
    settings.RATE_LIMIT = 2
    agent.call("whoami")
    assert ";r=1;" in agent.response["RateLimit"]
    assert "Retry-After" not in agent.response
    agent.call("whoami")
    error = agent.refused("whoami")
    assert (error["code"], error["message"]) == ("rate_limited", "The limit of 2 calls a minute is reached.")
    assert int(agent.response["Retry-After"]) > 0
    assert agent.response.status_code == {"mcp": 200, "rest": 429}[agent.transport]
    assert owner.agent().call("whoami")["authenticated"]


def test_calls_go_on_and_stay_limited_while_redis_is_down(agent, settings, one_minute):
    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}"
    down = {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": settings.REDIS_URL, "OPTIONS": {}}
    settings.CACHES, settings.RATE_LIMIT = settings.CACHES | {"default": down}, 1
    assert agent.call("enqueue_send_email", **MAIL)["status"] == "pending_freigabe"
    assert agent.refused("whoami")["code"] == "rate_limited"


def test_pending_actions_are_capped_also_under_parallel_calls(transactional_db, owner, propose, settings):
    settings.MAX_PENDING = 3
    clients = [AgentClient(propose.agent.row, propose.agent.token, "mcp") for _ in range(6)]
    answers = at_once(*(lambda client=client: client.attempt("enqueue_send_email", **MAIL) for client in clients))
    errors = [answer["error"] for answer in answers if "id" not in answer]
    assert Action.objects.count() == len(errors) == 3
    assert "limit of 3 pending" in errors[0]["message"]
    assert Action.objects.filter(duplicate_of=None).count() == 1
    owner.reject(Action.objects.first())
    assert propose()["status"] == "pending_freigabe"


def test_a_request_without_attachments_is_at_most_a_megabyte(agent, propose):
    error = agent.refused("reject_action", actionId=propose(agent)["id"], reason="x" * 2**20)
    assert (error["code"], error["message"]) == ("too_large", "The request exceeds the limit of 1 MB.")


@pytest.mark.parametrize(("size", "accepted"), [(25 * 10**6, True), (25 * 2**20 + 1, False), (28 * 2**20, False)])
def test_attachments_fit_up_to_their_limit(agent, size, accepted):
    file = {"name": "scan.bin", "contentBase64": base64.b64encode(bytes(size)).decode()}
    answer = agent.attempt("enqueue_send_email", **MAIL, attachments=[file])
    assert Action.objects.exists() is accepted
    assert accepted or (answer["error"]["code"] == "too_large" and "25 MB" in json.dumps(answer))


@pytest.mark.parametrize("path", ["/api/mcp", path_of("enqueue_send_email")])
@pytest.mark.parametrize(
    ("body", "content_type", "status", "cause"),
    [
        ('{"a":' * 65 + "1" + "}" * 65, "application/json", 413, "limit of 64"),
        ("[" * 100_000, "application/json", 413, "limit of 64"),
        ("[" + "0," * 2**20 + "0]", "application/json", 413, "limit of 1 MB"),
        ('{"to": ', "application/json", 400, "not valid JSON"),
        (b'{"to": "\xff"}', "application/json", 400, "not valid JSON"),
        ('{"to": "\\ud800"}', "application/json", 400, "not valid JSON"),
        ("to=a@example.org", "application/x-www-form-urlencoded", 415, "must be JSON"),
    ],
    ids=["deep", "deeper", "many values", "cut off", "not UTF-8", "lone surrogate", "a form"],
)
def test_a_bad_body_is_refused_with_its_cause(owner, path, body, content_type, status, cause):
    response = owner.agent().http.generic("POST", path, body, content_type)
    assert response.status_code == status
    assert cause in response.json()["error"]["message"]
