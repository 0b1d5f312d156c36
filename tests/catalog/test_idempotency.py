from datetime import timedelta

import pytest
from django.db.models import F

from ironbrain.catalog import tasks
from ironbrain.catalog.models import IdempotencyKey
from outbox.models import Action
from tests.cast import AgentClient, at_once, path_of
from tests.outbox.examples import MAIL

pytestmark = pytest.mark.promise(5)


def test_a_replay_gives_the_same_action_as_it_is_now(owner, propose):
    first = propose(idempotencyKey="k")
    owner.carry_out(first)
    again = propose(idempotencyKey="k", rationale="Worded anew")
    assert (again["id"], again["status"], Action.objects.count()) == (first["id"], "succeeded", 1)


def test_other_arguments_under_the_same_key_conflict(propose):
    propose(idempotencyKey="k")
    assert (
        propose.agent.refused("enqueue_send_email", **MAIL | {"body": "Other"}, idempotencyKey="k")["code"]
        == "conflict"
    )
    assert Action.objects.count() == 1


def test_another_agents_key_is_unrelated(owner, propose):
    assert propose(idempotencyKey="k")["id"] != propose(owner.agent(), idempotencyKey="k")["id"]


def test_a_refused_call_does_not_use_up_its_key(propose):
    propose.agent.refused("enqueue_send_email", **MAIL | {"to": "nonsense"}, idempotencyKey="k")
    assert propose(idempotencyKey="k")["status"] == "pending_freigabe"


@pytest.mark.parametrize("argument", [{}, {"idempotencyKey": "k"}, {"idempotency_key": "k"}, {"idempotencyKey": None}])
def test_the_header_and_the_argument_are_one_key(propose, argument):
    def post(key):
        route, headers = path_of("enqueue_send_email"), {"Idempotency-Key": key}
        return propose.agent.http.post(route, MAIL | argument, content_type="application/json", headers=headers).json()

    assert propose(idempotencyKey="k")["id"] == post("k")["id"]
    if any(argument.values()):
        assert "given twice" in post("other")["error"]["message"]


def test_parallel_requests_make_one_row_and_one_delivery(transactional_db, owner, propose, smtp):
    clients = [AgentClient(propose.agent.row, propose.agent.token, "mcp") for _ in range(8)]
    answers = at_once(*(lambda client=client: propose(client, idempotencyKey="k") for client in clients))
    assert len({answer["id"] for answer in answers}) == Action.objects.count() == 1
    owner.carry_out(answers[0])
    assert len(smtp.deliveries) == 1


@pytest.mark.parametrize(("hours", "kept"), [(23, True), (25, False)])
def test_keys_are_kept_for_a_day(propose, hours, kept):
    first = propose(idempotencyKey="k")
    IdempotencyKey.objects.update(created_at=F("created_at") - timedelta(hours=hours))
    tasks.forget_old_keys()
    assert (propose(idempotencyKey="k")["id"] == first["id"]) is kept
