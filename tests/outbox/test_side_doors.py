"""One kind of action is no way round the rule for another."""

from datetime import UTC, datetime

import pytest

from outbox import policy, rules
from outbox.integrations.calendars.models import Calendar
from outbox.models import Rule
from tests import cast
from tests.outbox.integrations.calendars.conftest import make_site, work
from tests.outbox.integrations.calendars.samples import invitation
from tests.outbox.integrations.mail.actions.desk import desk, mail, make_desk
from tests.outbox.pages.test_rules import ASKS, RUNS, preview, table

__all__ = ["desk", "make_desk", "make_site", "work"]


def two_for(owner, kind):
    Rule.objects.create(organization=owner.organization, kind=kind, mode="Ask", approvers=2)


@pytest.mark.parametrize(("folder", "status"), [("trash", "pending_freigabe"), ("archive", "succeeded")])
def test_a_move_to_the_trash_needs_the_two_approvers_of_trashing(owner, teammate, desk, folder, status):
    teammate.given(desk.account, "approver")
    two_for(owner, "trash_email")
    action = desk.propose("move_email", emailIds=desk.receive(mail()), toMailbox=folder)
    assert ("Two people have to confirm" in desk.page(action).text()) == (folder == "trash")
    assert owner.carry_out(action).status == status
    assert folder != "trash" or teammate.carry_out(action).status == "succeeded"


@pytest.mark.promise(14)
@pytest.mark.parametrize(("attendees", "status"), [(["kim@example.org"], "pending_freigabe"), ([], "succeeded")])
def test_inviting_needs_the_two_approvers_of_sending(owner, work, attendees, status):
    two_for(owner, "send_email")
    action = owner.agent().call("enqueue_add_appointment", summary="Tea", start="2031-03-02T16:00", attendees=attendees)
    assert (owner.carry_out(action).status, len(work.files())) == (status, 0 if attendees else 1)


def allow(owner, kind, mode="AllowAlways", **fields):
    return Rule.objects.create(organization=owner.organization, owner=owner.person, kind=kind, mode=mode, **fields)


def invite(agent, *attendees):
    return agent.call("enqueue_add_appointment", summary="Tea", start="2031-03-02T16:00", attendees=attendees)


def test_trying_a_rule_for_sending_counts_the_invitations_it_would_hold(owner, work):
    invite(owner.agent(), "kim@example.org")
    invite(owner.agent())
    asks, asks_two = table(preview(owner, kind="send_email", mode="Ask", two_approvers="on"))
    assert (asks, asks_two[-3:]) == ("Asks 1 0", "0 1")
    assert table(preview(owner, kind="send_email", mode="Deny"))[1].endswith("0 1")


def test_trying_a_rule_for_trashing_replays_moves_to_the_trash(owner, desk):
    allow(owner, "move_email")
    for folder in ("trash", "trash", "archive"):
        desk.propose("move_email", emailIds=desk.receive(mail()), toMailbox=folder)
    tried = table(preview(owner, kind="trash_email", mode="AllowAlways", daily_cap="1"))
    assert tried == ["Runs without asking 0 1", "Asks because of a daily cap 0 1", "Asks 2 0"]


def test_trying_a_rule_for_moving_counts_what_trashing_has_used_of_its_cap(owner, desk):
    allow(owner, "trash_email", daily_cap=1)
    desk.propose("trash_email", emailIds=desk.receive(mail()))
    desk.propose("move_email", emailIds=desk.receive(mail()), toMailbox="trash")
    tried = table(preview(owner, kind="move_email", mode="AllowAlways"))
    assert tried == ["Asks because of a daily cap 0 1", "Asks 1 0"]


@pytest.mark.parametrize("rule", [{"daily_cap": 2}, {"mode": "AllowAuto"}], ids=["own cap", "default cap"])
def test_a_move_to_the_trash_shares_the_cap_of_trashing(owner, desk, monkeypatch, rule):
    monkeypatch.setattr(policy, "AUTOMATIC_PER_DAY", 2)
    allow(owner, "move_email")
    allow(owner, "trash_email", **rule)
    move, trash, keep = [
        ("move_email", {"toMailbox": "trash"}),
        ("trash_email", {}),
        ("move_email", {"toMailbox": "archive"}),
    ]
    steps = (keep, move, trash, move, trash, keep)
    made = [desk.propose(kind, emailIds=desk.receive(mail()), confidence=1, **more) for kind, more in steps]
    assert [each["status"] for each in made] == [RUNS, RUNS, RUNS, ASKS, ASKS, RUNS]


def test_inviting_shares_the_cap_of_sending(owner, desk, work):
    guests = ["kim@example.org", "lee@example.org"]
    allow(owner, "add_appointment", recipients=guests)
    allow(owner, "send_email", recipients=guests, daily_cap=1)
    agent = owner.agent()
    made = [*(invite(agent, guest) for guest in guests), desk.propose("send_email", to=guests, subject="Hi")]
    assert [each["status"] for each in made] == [RUNS, ASKS, ASKS]
    assert all("daily cap" in owner.action(each).asked_because for each in made[1:])


def test_an_allowed_move_to_the_trash_asks_if_trashing_is_tightened_before_it_runs(owner, desk):
    allow(owner, "move_email")
    allow(owner, "trash_email")
    action = desk.propose("move_email", emailIds=desk.receive(mail()), toMailbox="trash")
    owner.set_mode("trash_email", "Ask")
    cast.work()
    assert (action["status"], desk.report(action)["status"]) == (RUNS, ASKS)


def test_no_rule_is_offered_that_the_rule_for_trashing_would_overrule(owner, desk):
    moves = [desk.propose("move_email", emailIds=desk.receive(mail()), toMailbox=to) for to in ("trash", "archive")]
    assert [rules.may_generalize(owner.caller, owner.action(each)) for each in moves] == [False, True]


def test_a_rule_from_archiving_into_several_folders_allows_archiving_and_no_move(owner, desk):
    desk.configure(archive_pattern="Archiv/{YYYY}")
    ids = [desk.receive(mail(), date=datetime(year, 6, 9, tzinfo=UTC))[0] for year in (2025, 2026)]
    rules.narrowest_rule(owner.caller, owner.action(desk.propose("archive_email", emailIds=ids))).save()
    assert desk.propose("move_email", emailIds=ids, toMailbox="archive")["status"] == ASKS
    assert desk.propose("archive_email", emailIds=ids)["status"] == RUNS


def test_a_folder_rule_meets_every_folder_that_archiving_fills(owner, desk):
    desk.configure(archive_pattern="Archiv/{YYYY}")
    ids = [desk.receive(mail(), date=datetime(year, 6, 9, tzinfo=UTC))[0] for year in (2025, 2026)]
    first, last = (owner.action(desk.propose("archive_email", emailIds=[each])) for each in ids)
    rules.narrowest_rule(owner.caller, first).save()
    assert desk.propose("archive_email", emailIds=ids)["status"] == "pending_freigabe"
    closed = rules.narrowest_rule(owner.caller, last)
    closed.mode = "Deny"
    closed.save()
    assert desk.refused("archive_email", emailIds=ids)["code"] == "denied_by_policy"


def answer(desk):
    [email_id] = desk.receive(invitation(desk.account.address))
    return desk.propose("respond_invitation", emailId=email_id, response="accepted")


@pytest.mark.parametrize("mode", ["Ask", "AllowAlways"])
def test_answering_an_invitation_needs_the_two_approvers_of_sending(owner, desk, mode):
    desk.receive(mail(sender=desk.imap.address, To="anna@example.org"), folder="Gesendet")
    owner.set_mode("respond_invitation", mode)
    two_for(owner, "send_email")
    action = answer(desk)
    assert action["status"] == "pending_freigabe"
    assert "Ask two people" in desk.page(action).css_first("#ruling").text()
    assert (desk.approve(action)["status"], desk.smtp.deliveries) == ("pending_freigabe", [])


@pytest.mark.promise(14)
@pytest.mark.parametrize("rule", [{"mode": "Deny"}, {"mode": "Ask", "approvers": 2}], ids=["never", "two"])
def test_answering_an_invitation_writes_to_no_calendar_that_a_rule_closes(owner, desk, work, rule):
    desk.agent.call("list_calendars")
    Rule.objects.create(organization=owner.organization, target=f"calendar:{Calendar.objects.get().id}", **rule)
    action = answer(desk)
    assert "No calendar is changed." in desk.preview(action).text()
    assert (desk.approve(action)["status"], work.files()) == ("succeeded", [])
