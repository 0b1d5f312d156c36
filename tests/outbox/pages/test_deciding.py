"""Going through the queue, asking for changes, and taking a confirmation back."""

import pytest

from ironbrain.accounts.models import Membership
from outbox.models import Rule
from tests.cast import pass_time, work
from tests.outbox.integrations.mail.actions.desk import text_of
from tests.outbox.pages.reading import buttons, parsed, shown_on, texts


def press(member, action, decision, **fields):
    browser = member.browser()
    shown = shown_on(parsed(browser.get(f"/outbox/{action['id']}")))
    return parsed(browser.post(f"/outbox/{action['id']}/{decision}", shown | fields, follow=True))


@pytest.fixture
def delay(owner):
    assert owner.browser().post("/settings/reviewing", {"seconds": 30}).status_code == 302


def test_a_decision_leads_down_the_list_and_around_and_ends_on_the_last(owner, propose):
    oldest, middle, newest = (propose(subject=subject) for subject in ("Oldest", "Middle", "Newest"))
    page = press(owner, middle, "confirm", next="")
    assert texts(page, "h1") + texts(page, "#place") == ["Oldest", "2 of 2"]
    assert texts(page, ".receipt :is(.badge, a)") == ["Confirmed", "Middle"]
    assert texts(press(owner, oldest, "reject", next=""), "h1") == ["Newest"]
    assert texts(press(owner, newest, "confirm", next=""), "#status") == ["Approved"]


def test_the_queue_passes_over_what_waits_for_a_second_person(desk, owner, propose):
    Rule.objects.create(organization=owner.organization, mode="Ask", approvers=2)
    first, second = propose(subject="First"), propose(subject="Second")
    assert texts(press(owner, second, "confirm", next=""), ".receipt .badge") == ["Needs a second approver"]
    assert texts(press(owner, first, "confirm", next=""), "h1") == ["First"]
    assert parsed(owner.browser().get("/outbox")).css("#start") == []


def test_the_agent_gets_the_note_and_its_next_proposal_shows_what_changed(desk, owner, propose):
    first = propose(body="Hi Anna,\n\nShall we meet at noon?\n\nRobin")
    press(owner, first, "request-changes", reason="Make it one o'clock.")
    report = desk.report(first)
    assert (report["status"], report["reason"]) == ("changes_requested", "Make it one o'clock.")
    assert "replacesActionId" in report["hint"]

    body = "Hi Anna,\n\nShall we meet at one?\u202e\n\nRobin"
    page = desk.page(propose(body=body, bcc=["spy@example.org"], replacesActionId=first["id"]))
    assert texts(page, "#replaced .well") == ["It was asked: Make it one o'clock."]
    assert texts(page, "#replaced dt") == ["Bcc", "Body"]
    assert (texts(page, "#replaced del"), texts(page, "#replaced ins")) == (
        ["noon?"],
        ["spy@example.org", "one?U+202E"],
    )


def test_asking_for_changes_needs_a_note(owner, propose):
    action = propose()
    assert texts(press(owner, action, "request-changes", reason=" "), "[role=alert]") == ["Say what should change."]
    assert owner.action(action).status == "pending_freigabe"


def test_a_file_swapped_under_its_name_is_not_called_the_same(desk, propose):
    first = propose(attachments=[{"name": "offer.txt", "contentBase64": "MTAw"}])
    same = propose(attachments=[{"name": "offer.txt", "contentBase64": "MTAw"}], replacesActionId=first["id"])
    assert "the same as before" in texts(desk.page(same), "#replaced")[0]
    other = propose(attachments=[{"name": "offer.txt", "contentBase64": "OTAw"}], replacesActionId=same["id"])
    assert "such as a file" in texts(desk.page(other), "#replaced")[0]


def test_the_comparison_shows_nothing_from_an_account_that_is_not_shared(desk, make_desk, teammate, propose):
    private = make_desk()
    first = propose(accountId=str(private.account.id), body="A private matter")
    second = propose(accountId=str(desk.account.id), replacesActionId=first["id"])
    teammate.given(desk.account, "approver")
    assert "another account" in texts(desk.page(second), "#replaced")[0]
    assert "private matter" not in teammate.browser().get(f"/outbox/{second['id']}").text


@pytest.mark.parametrize("unit", ["word ", "line\n", "a b c d\n\n"])
def test_a_long_text_is_compared_without_losing_any_of_it(desk, propose, unit):
    old = unit * 5000 + "end"
    new = f"start {old[: len(old) // 2]}middle {old[len(old) // 2 :]}"
    page = desk.page(propose(body=new, replacesActionId=propose(body=old)["id"]))
    assert "".join(node.text() for node in page.css("#replaced .plaintext > :is(span, ins)")) == new
    assert "".join(node.text() for node in page.css("#replaced .plaintext > :is(span, del)")) == old


def test_a_send_that_is_taken_back_can_be_edited_and_then_leaves_once(desk, owner, propose, delay):
    action = propose()
    assert "Take back" in buttons(press(owner, action, "confirm"))
    work()
    page = press(owner, action, "take-back")
    assert texts(page, ".timeline li > :first-child") == ["Proposed", "Confirmed", "Taken back"]
    pass_time(minutes=1)
    work()
    assert (desk.smtp.deliveries, desk.report(action)["status"]) == ([], "pending_freigabe")

    desk.edit(action, body="Better.")
    press(owner, action, "confirm")
    pass_time(seconds=30)
    work()
    assert [text_of(delivery.message) for delivery in desk.smtp.deliveries] == ["Better."]
    assert texts(press(owner, action, "take-back"), "[role=alert]") == ["It is too late to take this back."]


def test_taking_back_voids_both_approvals(desk, owner, teammate, propose, delay):
    teammate.given(desk.account, "approver")
    Rule.objects.create(organization=owner.organization, mode="Ask", approvers=2)
    action = propose()
    for member, decision in ((teammate, "confirm"), (owner, "confirm"), (owner, "take-back"), (teammate, "confirm")):
        press(member, action, decision)
    assert owner.action(action).status == "pending_freigabe"


def test_tidying_does_not_wait_for_the_delay(desk, tidy, delay):
    assert desk.approve(*tidy(1))["status"] == "succeeded"


@pytest.mark.parametrize("seconds", ["", "-1", "99999", "soon"])
def test_only_an_offered_delay_is_saved(owner, seconds):
    assert texts(parsed(owner.browser().post("/settings/reviewing", {"seconds": seconds})), ".errorlist")
    assert Membership.objects.get().take_back_seconds == 0
