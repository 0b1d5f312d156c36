"""One kind of action is no way round the rule for another."""

from datetime import UTC, datetime

import pytest

from outbox import rules
from outbox.integrations.calendars.models import Calendar
from outbox.models import Rule
from tests.outbox.integrations.calendars.conftest import make_site, work
from tests.outbox.integrations.calendars.samples import invitation
from tests.outbox.integrations.mail.actions.desk import desk, mail, make_desk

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
