"""An undo changes the account too, so rules bind it."""

import pytest

from ironbrain.catalog.errors import Refusal
from outbox import decisions
from outbox.models import Action, Rule
from tests.cast import work
from tests.outbox.integrations.mail.actions.desk import desk, mail, make_desk
from tests.outbox.pages.reading import buttons, parsed, texts

__all__ = ["desk", "make_desk"]


@pytest.fixture
def rule(owner):
    def make(mode, *, floor=True, **fields):
        person = None if floor else owner.person
        return Rule.objects.create(organization=owner.organization, owner=person, mode=mode, **fields)

    return make


@pytest.fixture
def archived(desk, teammate):
    teammate.given(desk.account, "approver")
    return desk.do("archive_email", emailIds=desk.receive(mail()))


def undo(member, action):
    undoing = decisions.undo(member.caller, member.action(action))
    work()
    return member.action(undoing)


def test_what_took_two_people_takes_two_to_undo(owner, teammate, desk, rule):
    teammate.given(desk.account, "approver")
    rule("Ask", kind="archive_email", agent=desk.agent.row, approvers=2)
    action = desk.propose("archive_email", emailIds=desk.receive(mail()))
    owner.confirm(action)
    teammate.carry_out(action)
    undoing = desk.decide(action, "undo")
    with pytest.raises(Refusal, match="second person"):
        owner.confirm(undoing)
    assert (undoing.status, desk.subjects()) == ("pending_freigabe", [])
    page = parsed(teammate.browser().get(undoing.path))
    assert texts(page, "[data-must-see] .notice") == [
        "This undoes an earlier action. Robin has confirmed this. It needs a second person."
    ]
    assert (buttons(page), texts(page, "#ruling .badge")) == (["Confirm", "Reject"], ["Ask two people"])
    assert (teammate.carry_out(undoing).status, desk.subjects()) == ("succeeded", ["Lunch"])


@pytest.mark.parametrize("conditions", [{}, {"kind": "move_email"}, {"kind": "move_email", "folder": "inbox"}])
def test_a_rule_for_two_binds_the_undo_and_a_rejected_one_can_be_asked_again(
    owner, teammate, archived, rule, conditions
):
    rule("Ask", approvers=2, **conditions)
    answer = owner.browser().post("/outbox/take-back", {"id": archived["id"]}, follow=True)
    assert "A second person has to confirm the undo." in answer.text
    undoing = Action.objects.get(undoes=archived["id"])
    assert not decisions.can_undo(owner.action(archived))
    with pytest.raises(Refusal, match="only be confirmed or rejected"):
        decisions.request_changes(teammate.caller, undoing, "Not all", 1)
    teammate.reject(undoing)
    assert undo(owner, archived).status == "pending_freigabe"


def test_the_organizations_deny_refuses_an_undo(owner, desk, archived, rule):
    rule("Deny", kind="move_email")
    with pytest.raises(Refusal, match="would undo this"):
        undo(owner, archived)
    assert (Action.objects.count(), desk.subjects()) == (1, [])


def test_an_owners_deny_binds_approvers_but_not_the_owner(owner, teammate, archived, rule):
    rule("Deny", floor=False, kind="move_email")
    with pytest.raises(Refusal, match="would undo this"):
        undo(teammate, archived)
    assert undo(owner, archived).status == "succeeded"


def test_rules_for_an_agent_or_another_change_leave_the_undo_free(owner, desk, archived, rule):
    rule("Deny", agent=desk.agent.row)
    rule("Deny", kind="archive_email")
    rule("Deny", kind="trash_email")
    assert (undo(owner, archived).status, desk.subjects()) == ("succeeded", ["Lunch"])


def test_undoing_an_undo_is_no_way_into_the_trash(owner, desk, rule):
    restored = undo(owner, desk.do("trash_email", emailIds=desk.receive(mail())))
    rule("Deny", kind="trash_email")
    with pytest.raises(Refusal, match="would undo this"):
        undo(owner, restored)


def test_putting_marks_back_counts_as_marking(owner, desk, rule):
    marked = desk.do("flag_email", emailIds=desk.receive(mail()), flagged=True)
    rule("Deny", kind="flag_email")
    with pytest.raises(Refusal, match="would undo this"):
        undo(owner, marked)


@pytest.mark.parametrize(("mode", "approvers", "status"), [("Deny", 1, "failed"), ("Ask", 2, "pending_freigabe")])
def test_the_rules_are_checked_again_before_an_undo_runs(owner, desk, archived, rule, mode, approvers, status):
    undoing = decisions.undo(owner.caller, owner.action(archived))
    rule(mode, approvers=approvers)
    work()
    assert (owner.action(undoing).status, desk.subjects()) == (status, [])


def test_whoever_asked_for_the_undo_is_not_offered_to_confirm_it_again(owner, archived, rule):
    two = rule("Ask", approvers=2)
    path = undo(owner, archived).path
    assert buttons(parsed(owner.browser().get(path))) == ["Reject"]
    two.delete()
    assert buttons(parsed(owner.browser().get(path))) == ["Confirm", "Reject"]
