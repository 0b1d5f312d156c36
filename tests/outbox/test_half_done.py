"""Between two attempts, an approved action may have reached nobody, some or all of its recipients."""

import pytest

from ironbrain.accounts.models import Agent
from outbox import execution
from outbox.models import Action
from tests.cast import pass_time, work
from tests.outbox.examples import MAIL

KIM, LEE = MAIL["to"], "lee@example.org"


class Killed(BaseException):
    pass


def later():
    pass_time(minutes=2)
    execution.sweep()


def statuses(report):
    return {outcome["item"]: outcome["status"] for outcome in report["result"]["outcomes"]}


@pytest.fixture
def half_sent(owner, propose, smtp):
    smtp.refuse("RCPT.*lee", "451 Later")
    action = propose(cc=LEE)
    assert owner.carry_out(action).status == "approved"
    return action


@pytest.fixture
def sent_unnoticed(owner, propose, smtp, monkeypatch):
    """The worker died after the server's 250, and the action waits for another to finish it."""
    action = propose()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(execution, "_conclude", lambda *_: (_ for _ in ()).throw(Killed))
        owner.carry_out(action)
    later()
    assert (owner.action(action).status, len(smtp.deliveries)) == ("approved", 1)
    return action


@pytest.mark.promise(1)
@pytest.mark.parametrize("state", ["half_sent", "sent_unnoticed"])
def test_what_someone_has_received_cannot_be_replaced(request, owner, propose, smtp, state):
    action = request.getfixturevalue(state)
    owner.set_mode("send_email", "AllowAlways")
    error = propose.agent.refused("enqueue_send_email", **MAIL, replacesActionId=action["id"])
    assert (error["code"], Action.objects.count()) == ("conflict", 1)


@pytest.mark.promise(3)
def test_withdrawing_the_rest_says_who_has_it(propose, smtp, half_sent):
    report = propose.agent.call("reject_action", actionId=half_sent["id"])
    later()
    work()
    assert (report["status"], statuses(report)) == ("cancelled", {KIM: "succeeded", LEE: "failed"})
    assert "before it stopped" in report["hint"]
    assert [delivery.recipients for delivery in smtp.deliveries] == [[KIM]]


@pytest.mark.promise(3)
def test_a_failed_last_check_does_not_hide_that_it_was_sent(propose, sent_unnoticed):
    Agent.objects.update(scopes=["mail"])
    later()
    work()
    report = propose.agent.call("get_action", actionId=sent_unnoticed["id"])
    assert statuses(report) == {KIM: "succeeded"}
    assert "before it stopped" in report["hint"]


@pytest.mark.promise(18)
def test_a_tightened_rule_holds_what_the_server_had_put_off(owner, propose, smtp):
    owner.set_mode("send_email", "AllowAlways")
    smtp.refuse("MAIL", "451 Later")
    action = propose(to=owner.person.email)
    work()
    assert (owner.action(action).status, owner.action(action).attempts) == ("approved", 1)
    owner.set_mode("send_email", "Ask")
    later()
    work()
    assert (owner.action(action).status, smtp.deliveries) == ("pending_freigabe", [])
