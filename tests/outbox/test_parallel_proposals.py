"""What a proposal counts is exact, however many arrive at once."""

from functools import partial

import pytest

from outbox import policy
from outbox.models import Action, Blob, Status
from tests.cast import AgentClient, at_once
from tests.outbox.examples import MAIL

FILES = [{"name": "a.txt", "contentBase64": "QQ=="}, {"name": "b.txt", "contentBase64": "Qg=="}]


@pytest.fixture
def propose_at_once(transactional_db, propose, monkeypatch):
    monkeypatch.setattr("outbox.reports.QUICK_SECONDS", 0)
    monkeypatch.setattr(type(policy.KINDS["send_email"]), "warnings", lambda *_: [])  # which would hold them all

    def propose_at_once(*changes):
        client = partial(AgentClient, propose.agent.row, propose.agent.token, "mcp")
        answers = at_once(*(partial(client().attempt, "enqueue_send_email", **MAIL | each) for each in changes))
        return sorted(answer.get("status") or answer["error"]["code"] for answer in answers)

    return propose_at_once


def test_of_equal_sends_one_is_automatic(owner, propose_at_once):
    owner.set_mode("send_email", "AllowAlways")
    assert propose_at_once(*[{}] * 6) == [Status.APPROVED] + [Status.PENDING] * 5
    assert not Action.objects.filter(status=Status.PENDING, duplicate_of=None)


def test_the_daily_cap_holds(owner, propose_at_once, monkeypatch):
    monkeypatch.setattr(policy, "AUTOMATIC_PER_DAY", 2)
    owner.set_mode("send_email", "AllowAuto")
    letters = [{"subject": f"No. {number}", "confidence": 1} for number in range(6)]
    assert propose_at_once(*letters) == [Status.APPROVED] * 2 + [Status.PENDING] * 4


def test_the_same_new_files_in_either_order_do_not_deadlock(propose_at_once):
    assert propose_at_once(*[{"attachments": FILES}, {"attachments": FILES[::-1]}] * 3) == [Status.PENDING] * 6
    assert Blob.objects.count() == 2


def test_a_full_outbox_takes_a_replacement_and_keeps_nothing_of_what_it_refuses(propose, propose_at_once, settings):
    settings.MAX_PENDING = 1
    replacement = {"subject": "Better", "replacesActionId": propose()["id"]}
    assert propose_at_once(replacement, *[{"attachments": FILES}] * 3) == [Status.PENDING] + ["rate_limited"] * 3
    assert dict(Action.objects.values_list("title", "status"))["Better"] == Status.PENDING
    assert (Action.objects.count(), Blob.objects.count()) == (2, 0)
