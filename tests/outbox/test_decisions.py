import pytest

from ironbrain.accounts.models import Membership, Organization
from ironbrain.catalog.errors import Refusal
from ironbrain.events.models import Event
from outbox import decisions, execution
from outbox.models import Action, Decision
from tests.cast import at_once, pass_time, work
from tests.outbox.examples import MAIL


def decide(client, action, verb, **body):
    return client.post(f"/api/outbox/actions/{action['id']}/{verb}", body, content_type="application/json")


def state(propose, action):
    return propose.agent.call("get_action", actionId=action["id"])


def test_nothing_leaves_until_a_person_confirms_and_each_step_is_logged(owner, propose, smtp, queued):
    action = propose(rationale="Kim asked")
    assert (action["status"], action["terminal"], action["revision"]) == ("pending_freigabe", False, 1)
    assert action["reviewUrl"].endswith(f"/outbox/{action['id']}")
    execution.run(action["id"])
    assert smtp.connections == 0

    assert decide(owner.browser(), action, "confirm", revision=1).json()["status"] == "approved"
    work()
    assert (state(propose, action)["status"], len(smtp.deliveries)) == ("succeeded", 1)
    events = Event.objects.filter(subject=action["id"]).order_by("sequence")
    assert [event.type for event in events] == [f"action.{s}" for s in ("proposed", "approved", "running", "succeeded")]
    assert MAIL["subject"] not in str(list(events.values()))


def test_a_rejection_tells_the_agent_why(owner, propose):
    action = propose()
    decide(owner.browser(), action, "reject", reason="Too formal")
    rejected = state(propose, action)
    assert (rejected["status"], rejected["terminal"], rejected["reason"]) == ("rejected", True, "Too formal")
    assert "Do not propose the same again" in rejected["hint"]


@pytest.mark.promise(17)
def test_an_edit_voids_the_revision_that_was_shown(owner, propose, smtp):
    action = propose()
    owner.edit(action, to="lee@example.org")
    assert decide(owner.browser(), action, "confirm", revision=1).status_code == 409
    assert decide(owner.browser(), action, "confirm", revision=2).status_code == 200
    work()
    assert [delivery.recipients for delivery in smtp.deliveries] == [["lee@example.org"]]


def test_after_an_edit_the_agent_gets_the_diff_and_its_retry_is_marked(owner, propose, smtp):
    action = propose(body="Dear Kim,\n\nMonday.\n\nRobin")
    owner.edit(action, to="lee@example.org", body="Dear Kim,\n\nTuesday.\n\nRobin")
    owner.carry_out(action)
    done = state(propose, action)
    edits = {edit["field"]: edit for edit in done["edits"]}
    assert edits.keys() == {"to", "body"}
    assert "lee@example.org" in str(edits["to"]["after"])
    assert "-Monday.\n+Tuesday." in edits["body"]["diff"]
    assert "A person edited it" in done["hint"]

    retry = propose(body="Dear Kim,\n\nMonday.\n\nRobin")
    assert retry["duplicateOf"] == action["id"]
    assert "duplicateOf" not in propose(body="Something else")


@pytest.mark.promise(18)
@pytest.mark.parametrize("second", ["confirm", "reject"])
def test_a_second_decision_conflicts(owner, propose, second):
    action = propose()
    decide(owner.browser(), action, "confirm", revision=1)
    response = decide(owner.browser(), action, second, **({"revision": 1} if second == "confirm" else {}))
    assert (response.status_code, Decision.objects.count()) == (409, 1)


@pytest.mark.promise(18)
def test_of_racing_decisions_exactly_one_wins(transactional_db, owner, propose, smtp):
    for round_number in range(5):
        action = propose(subject=f"Round {round_number}")
        rows = [owner.action(action) for _ in range(4)]
        caller = owner.caller
        answers = at_once(
            *(lambda row=row, caller=caller: decisions.confirm(caller, row, 1) for row in rows[:2]),
            *(lambda row=row, caller=caller: decisions.reject(caller, row) for row in rows[2:]),
        )
        assert [isinstance(answer, Refusal) for answer in answers].count(False) == 1
    approved = Action.objects.filter(status="approved").count()
    work()
    assert (Decision.objects.count(), len(smtp.deliveries)) == (5, approved)


@pytest.mark.promise(18)
@pytest.mark.parametrize("swept", [False, True])
def test_an_action_expires_after_seven_days(owner, propose, swept):
    action = propose()
    pass_time(days=6, hours=23)
    execution.sweep()
    assert state(propose, action)["status"] == "pending_freigabe"
    pass_time(hours=2)
    if swept:
        execution.sweep()
    response = decide(owner.browser(), action, "confirm", revision=1)
    assert (response.status_code, response.json()["error"]["message"]) == (409, "This action has expired.")
    assert propose.agent.call("list_pending_actions")["items"] == []
    assert [item["status"] for item in propose.agent.call("list_actions", status="expired")["items"]] == ["expired"]


def test_an_agent_sees_and_withdraws_only_its_own_actions(owner, propose):
    action, sibling = propose(), owner.agent()
    assert sibling.call("list_actions")["items"] == []
    assert sibling.refused("reject_action", actionId=action["id"])["code"] == "not_found"
    assert "duplicateOf" not in propose(sibling)
    assert propose.agent.call("reject_action", actionId=action["id"])["status"] == "rejected"


def test_a_replacement_withdraws_what_it_replaces_unless_that_has_run(owner, propose):
    first = propose()
    second = propose(body="Better", replacesActionId=first["id"])
    assert state(propose, first)["status"] == "rejected"
    owner.carry_out(second)
    error = propose.agent.refused("enqueue_send_email", **MAIL, replacesActionId=second["id"])
    assert (error["code"], Action.objects.count()) == ("conflict", 2)


def test_on_a_shared_account_only_owner_and_approvers_decide(owner, teammate, sender, propose):
    share = teammate.given(sender, "user")
    action = propose(teammate.agent())
    assert decide(teammate.browser(), action, "confirm", revision=1).status_code == 404
    share.level = "approver"
    share.save()
    Membership.objects.filter(id=teammate.membership.id).update(role="viewer")
    assert decide(teammate.browser(), action, "confirm", revision=1).status_code == 403
    Membership.objects.filter(id=teammate.membership.id).update(role="member")
    assert decide(teammate.browser(), action, "confirm", revision=1).status_code == 200


def test_an_admin_does_not_see_a_members_actions(owner, teammate, propose):
    action = propose()
    Membership.objects.filter(id=teammate.membership.id).update(role="admin")
    assert teammate.browser().get("/api/outbox/actions").json()["items"] == []
    assert decide(teammate.browser(), action, "reject").status_code == 404


@pytest.mark.promise(8)
def test_a_decision_needs_the_csrf_token_and_a_post(owner, propose):
    action = propose()
    assert decide(owner.browser(csrf=True), action, "confirm", revision=1).status_code == 403
    assert owner.browser().get(f"/api/outbox/actions/{action['id']}/confirm?revision=1").status_code == 405
    assert state(propose, action)["status"] == "pending_freigabe"


@pytest.mark.promise(8)
@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("scoped", [False, True])
def test_a_token_confirms_only_with_the_switch_and_the_scope(owner, propose, smtp, transport, allowed, scoped):
    Organization.objects.update(allow_mcp_confirm=allowed)
    agent = owner.agent("mail:write", *["outbox:confirm"] * scoped, transport=transport)
    answer = agent.attempt("confirm_action", actionId=propose(agent)["id"], revision=1)
    work()
    assert ("confirm_action" in agent.tools()) == bool(smtp.deliveries) == (allowed and scoped)
    assert (allowed and scoped) or answer["error"]["code"] == "forbidden"


@pytest.mark.promise(8)
def test_only_an_admin_in_person_or_by_admin_token_sets_the_switch(owner, teammate):
    def put(client):
        path = f"/api/organizations/{owner.organization.id}/mcp-confirm"
        return client.put(path, {"allowMcpConfirm": True}, content_type="application/json").status_code

    agent, admin = owner.agent("mail:write", "outbox:confirm"), owner.agent("admin")
    assert [put(agent.http), put(teammate.browser()), put(owner.browser(csrf=True))] == [403] * 3
    assert "error" in agent.rpc("tools/call", name="set_mcp_confirm", arguments={})
    assert admin.refused("whoami")["code"] == "unauthenticated"
    assert not Organization.objects.get(id=owner.organization.id).allow_mcp_confirm
    assert [put(admin.http), put(owner.browser())] == [200, 200]
    assert agent.call("whoami")["capabilitiesSummary"]["allowMcpConfirm"]


@pytest.mark.promise(8)
@pytest.mark.parametrize("scopes", [["admin", "mail"], ["everything"]])
def test_such_scopes_cannot_be_granted(owner, scopes):
    with pytest.raises(Refusal, match="scope"):
        owner.agent(*scopes)
