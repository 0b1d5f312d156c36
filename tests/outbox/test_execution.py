from datetime import timedelta

import pytest
from django.utils import timezone

from ironbrain.accounts.models import Agent, ConnectedAccount, Membership, Organization, Person, Share
from ironbrain.accounts.tokens import revoke_agent
from ironbrain.celery import app
from outbox import attempts, content, decisions, execution
from outbox.kinds import KINDS
from outbox.models import Action, Blob, Revision
from tests.cast import at_once, pass_time, work
from tests.lab.background import eventually
from tests.lab.faults import ALWAYS


class Killed(BaseException):
    """Ends a worker without any of its clean-up."""


def row(action):
    return Action.objects.get(id=action["id"])


@pytest.mark.promise(6)
def test_an_approval_survives_a_broker_outage(transactional_db, owner, propose, smtp, queued, monkeypatch):
    action = propose()
    with monkeypatch.context() as outage:
        outage.setattr(app, "send_task", lambda *_, **__: (_ for _ in ()).throw(OSError("down")))
        owner.confirm(action)
    queued.clear()
    execution.sweep()
    assert queued == []
    pass_time(seconds=31)
    execution.sweep()
    execution.sweep()
    assert queued == [("outbox.tasks.run_action", [action["id"]])]
    execution.run(action["id"])
    execution.run(action["id"])
    assert (row(action).status, len(smtp.deliveries)) == ("succeeded", 1)


@pytest.mark.promise(1)
def test_a_task_that_runs_several_times_at_once_sends_once(transactional_db, owner, propose, smtp):
    action = propose()
    owner.confirm(action)
    at_once(*[lambda: execution.run(action["id"])] * 6)
    assert (row(action).attempts, len(smtp.deliveries)) == (1, 1)


@pytest.mark.promise(1)
@pytest.mark.parametrize(
    ("dies_in", "status", "copies"), [("point_of_no_return", "succeeded", 1), ("checkpoint", "unknown", 1)]
)
def test_a_dead_worker_is_repeated_only_before_the_point_of_no_return(
    owner, propose, smtp, monkeypatch, dies_in, status, copies
):
    action = propose()
    owner.confirm(action)
    with monkeypatch.context() as patch:
        patch.setattr(f"outbox.attempts.Attempt.{dies_in}", lambda *_, **__: (_ for _ in ()).throw(Killed))
        with pytest.raises(Killed):
            work()
    execution.sweep()
    assert row(action).status == "running"
    for _ in range(2):
        pass_time(minutes=2)
        execution.sweep()
        work()
    assert (row(action).status, len(smtp.deliveries)) == (status, copies)


@pytest.mark.promise(1)
def test_a_slow_worker_that_lost_its_lease_does_not_send(transactional_db, owner, propose, smtp):
    action = propose()
    owner.confirm(action)
    smtp.before("RCPT", lambda: at_once(lambda: (pass_time(minutes=2), execution.sweep())))
    work()
    assert (row(action).status, smtp.deliveries) == ("approved", [])
    pass_time(minutes=1)
    work()
    assert (row(action).status, len(smtp.deliveries)) == ("succeeded", 1)


def test_a_working_worker_renews_its_lease(transactional_db, owner, propose, smtp, monkeypatch):
    monkeypatch.setattr(execution, "LEASE", timedelta(seconds=0.2))
    action, leases = propose(), set()

    def watch():
        eventually(lambda: leases.add(row(action).lease_until) or len(leases) > 2)

    owner.confirm(action)
    smtp.before("RCPT", lambda: at_once(watch))
    work()
    assert (row(action).status, len(leases)) == ("succeeded", 3)


def test_a_person_settles_an_unknown_outcome(owner, propose, smtp):
    smtp.drop_reply("MESSAGE", times=2)
    marked, repeated = (owner.carry_out(propose(subject=subject)) for subject in ("One", "Two"))
    assert marked.status == repeated.status == "unknown"
    assert "Do not propose it again" in propose.agent.call("get_action", actionId=str(marked.id))["hint"]
    decisions.settle(owner.caller, marked, happened=True)
    decisions.run_again(owner.caller, repeated, attempts=1)
    work()
    assert set(Action.objects.values_list("status", flat=True)) == {"succeeded"}
    assert [delivery.message["Subject"] for delivery in smtp.deliveries] == ["One", "Two", "Two"]


def test_retries_back_off_and_end(owner, propose, smtp):
    smtp.refuse("MAIL", "451 4.3.0 Later", times=ALWAYS)
    action, waits = propose(), []
    owner.confirm(action)
    while (work(), current := row(action))[1].status == "approved":
        waits.append(round((current.not_before - current.changed_at).total_seconds()))
        work()
        assert row(action).attempts == len(waits)
        pass_time(seconds=waits[-1] + 1)
    assert waits == [30, 60, 120, 240, 480, 960, 1920, 3600, 3600]
    assert (current.status, smtp.deliveries) == ("failed", [])
    assert "Later" in current.error["message"] + str(current.outcomes)


@pytest.mark.promise(17)
@pytest.mark.parametrize("forged", ["content", "content and digest", "attachment"])
def test_what_is_altered_after_the_approval_is_not_sent(owner, propose, smtp, forged):
    action = propose(attachments=[{"name": "a.txt", "contentBase64": "aGk="}])
    owner.confirm(action)
    altered = Revision.objects.get().content.replace("kim@", "eve@")
    if forged == "attachment":
        Blob.objects.update(data=b"ho")
    else:
        Revision.objects.update(content=altered)
    if "digest" in forged:
        Revision.objects.update(digest=content.digest(row(action), altered))
    work()
    assert (row(action).status, row(action).error["code"], smtp.deliveries) == ("failed", "conflict", [])


@pytest.mark.promise(17)
def test_a_row_set_to_approved_without_a_decision_is_not_sent(propose, smtp):
    action = propose()
    Action.objects.update(status="approved", not_before=timezone.now())
    work()
    assert (row(action).status, smtp.deliveries) == ("failed", [])


CHANGES = {
    "nothing": lambda owner, teammate, agent: None,
    "agent revoked": lambda owner, teammate, agent: revoke_agent(owner.caller, agent),
    "agent expired": lambda owner, teammate, agent: Agent.objects.update(expires_at=timezone.now()),
    "agent lost its scope": lambda owner, teammate, agent: Agent.objects.update(scopes=["mail:draft"]),
    "agent lost the account": lambda owner, teammate, agent: Agent.objects.update(account_ids=[]),
    "approver removed": lambda owner, teammate, agent: teammate.membership.delete(),
    "approver deactivated": lambda owner, teammate, agent: Person.objects.filter(name="Sam").update(is_active=False),
    "approver now a user": lambda owner, teammate, agent: Share.objects.update(level="user"),
    "approver now a viewer": lambda owner, teammate, agent: Membership.objects.filter(role="member").update(
        role="viewer"
    ),
    "account removed": lambda owner, teammate, agent: ConnectedAccount.objects.get().delete(),
    "kind denied": lambda owner, teammate, agent: owner.set_mode("send_email", "Deny"),
    "approval ran out": lambda owner, teammate, agent: pass_time(days=8),
}


@pytest.mark.promise(18)
@pytest.mark.parametrize("change", CHANGES)
def test_an_approval_is_checked_again_when_it_is_used(owner, teammate, sender, propose, smtp, change):
    teammate.given(sender, "approver")
    action = propose()
    teammate.confirm(action)
    CHANGES[change](owner, teammate, propose.agent.row)
    work()
    expected = {"nothing": "succeeded", "account removed": "cancelled"}.get(change, "failed")
    assert (row(action).status, len(smtp.deliveries)) == (expected, int(change == "nothing"))


@pytest.mark.promise(18)
def test_a_tokens_confirmation_lapses_with_the_switch(owner, propose, smtp):
    Organization.objects.update(allow_mcp_confirm=True)
    agent = owner.agent("mail:write", "outbox:confirm")
    action = agent.call("confirm_action", actionId=propose(agent)["id"], revision=1)
    Organization.objects.update(allow_mcp_confirm=False)
    work()
    assert (row(action).status, smtp.deliveries) == ("failed", [])


@pytest.mark.parametrize(
    ("model", "blocked", "free"),
    [
        (ConnectedAccount, {"problem": "The password was refused."}, {"problem": ""}),
        (Agent, {"paused": True}, {"paused": False}),
        (Membership, {"agents_paused": True}, {"agents_paused": False}),
        (Organization, {"agents_paused": True}, {"agents_paused": False}),
    ],
)
def test_approved_actions_wait_for_a_repair_or_the_end_of_a_pause(owner, propose, smtp, model, blocked, free):
    action = propose()
    owner.confirm(action)
    model.objects.update(**blocked)
    work()
    assert (row(action).status, row(action).attempts, smtp.connections) == ("approved", 0, 0)
    if model is not ConnectedAccount:
        assert propose.agent.refused("whoami")["code"] == "paused"
    model.objects.update(**free)
    work()
    assert len(smtp.deliveries) == 1


def test_history_outlasts_its_account(owner, sender, propose):
    done, waiting = owner.carry_out(propose()), propose(subject="Later")
    sender.delete()
    assert [owner.action(action).status for action in (done, waiting)] == ["succeeded", "rejected"]


def test_an_organization_can_be_deleted_with_all_it_has(owner, propose):
    owner.carry_out(propose())
    propose(subject="Later")
    owner.organization.delete()
    assert not Action.objects.exists()


def test_a_result_with_a_nul_is_still_recorded(propose, owner, monkeypatch):
    monkeypatch.setattr(KINDS["send_email"], "execute", lambda attempt: attempts.succeeded({"said": ["a\0b"]}))
    done = owner.carry_out(propose())
    assert (done.status, done.result) == ("succeeded", {"said": ["a\ufffdb"]})
