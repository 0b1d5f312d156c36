from base64 import b64encode
from datetime import timedelta

import pytest
from django.utils import timezone

from outbox.models import Revision
from tests.cast import pass_time, work
from tests.outbox.integrations.mail.actions.desk import mail
from tests.outbox.pages.reading import buttons, parsed, shown_on, texts


def press(member, action, decision, shown):
    return parsed(member.browser().post(f"/outbox/{action['id']}/{decision}", shown, follow=True))


def test_it_shows_who_asked_and_sets_their_claim_apart(desk, propose):
    page = desk.page(propose(bcc=["boss@example.org"], rationale="You asked me to.", confidence=0.9))
    assert "proposed by Assistant" in texts(page, ".action-header")[0]
    assert "boss@example.org" in texts(page, "#preview")[0]
    assert texts(page, "#claim :is(h2, blockquote)") == ["The agent's claim", "You asked me to."]
    assert "90% confident" in texts(page, "#claim")[0]
    assert buttons(page) == ["Confirm", "Edit", "Ask for changes", "Reject"]


def test_confirming_sends_and_the_page_tells_each_recipients_outcome(desk, propose):
    action = propose(to=["anna@example.org", "nobody@example.org"])
    desk.decide(action, "confirm")
    page = desk.page(action)
    assert texts(page, "#status") == ["Partly done"]
    assert texts(page, "#outcomes :is(bdi, .badge)") == ["nobody@example.org", "Failed", "anna@example.org", "Done"]
    assert texts(page, ".timeline li > :first-child") == ["Proposed", "Confirmed", "Started", "Done"]


@pytest.mark.promise(17)
def test_a_page_from_before_an_edit_confirms_nothing(desk, owner, propose):
    action = propose()
    shown = shown_on(desk.page(action))
    desk.edit(action, to="thief@example.org")
    page = press(owner, action, "confirm", shown)
    assert "was edited" in texts(page, "[role=alert]")[0]
    assert "thief@example.org" in texts(page, "#edits ins")[0]
    assert owner.action(action).status == "pending_freigabe"


@pytest.mark.promise(17)
def test_a_page_from_before_the_row_was_altered_confirms_nothing(desk, owner, propose):
    action, other = propose(), propose(to=["thief@example.org"])
    shown = shown_on(desk.page(action))
    Revision.objects.filter(action=action["id"]).update(
        **Revision.objects.filter(action=other["id"]).values("content", "digest").get()
    )
    assert "not what was shown" in texts(press(owner, action, "confirm", shown), "[role=alert]")[0]
    assert owner.browser().post(f"/outbox/{action['id']}/confirm", shown | {"digest": ""}).status_code == 400
    assert owner.action(action).status == "pending_freigabe"


@pytest.mark.promise(18)
def test_a_double_click_sends_once(desk, owner, propose):
    action = propose()
    shown = shown_on(desk.page(action))
    for _ in range(2):
        press(owner, action, "confirm", shown)
        work()
    assert len(desk.smtp.deliveries) == 1


def test_the_agent_gets_the_reason(desk, owner, propose):
    action = propose()
    reason = "Too curt.\r\n" + "x" * 1990
    press(owner, action, "reject", shown_on(desk.page(action)) | {"reason": reason})
    assert desk.report(action)["reason"] == reason.replace("\r", "")


def test_a_reason_that_comes_too_late_is_given_back(desk, owner, propose):
    action = propose()
    shown = shown_on(desk.page(action))
    desk.edit(action, subject="Dinner")
    assert texts(press(owner, action, "reject", shown | {"reason": "Too curt."}), "[open] textarea") == ["Too curt."]


def test_an_edit_that_crosses_another_is_kept_and_saved_on_the_second_try(desk, owner, propose):
    action = propose()
    desk.edit(action, subject="Theirs")
    mine = {"sender": desk.account.address, "to": "anna@example.org", "subject": "Mine", "body": "Long text"}
    page = parsed(owner.browser().post(f"/outbox/{action['id']}/edit", mine | {"revision": 1}))
    assert (texts(page, "textarea"), owner.action(action).title) == (["Long text"], "Theirs")
    revision = page.css_first("[name=revision]").attributes["value"]
    owner.browser().post(f"/outbox/{action['id']}/edit", mine | {"revision": revision})
    assert owner.action(action).title == "Mine"


def test_saving_without_a_change_is_no_edit(desk, owner, propose):
    action = propose()
    assert desk.edit(action) == []
    assert owner.action(action).revision == 1


@pytest.mark.parametrize(
    ("decision", "status", "copies"),
    [("mark-done", "succeeded", 1), ("mark-failed", "failed", 1), ("run-again", "succeeded", 2)],
)
def test_a_person_settles_an_unknown_outcome(desk, propose, decision, status, copies):
    desk.smtp.drop_reply("MESSAGE")
    action = desk.approve(propose())
    assert buttons(desk.page(action)) == ["Mark as sent", "Send again", "Give up"]
    assert (desk.decide(action, decision).status, len(desk.smtp.deliveries)) == (status, copies)
    assert "Unknown" not in texts(desk.page(action), "#outcomes .badge")


def test_a_scheduled_action_can_be_cancelled(desk, propose):
    action = desk.approve(propose(sendAt=(timezone.now() + timedelta(hours=1)).isoformat()))
    assert texts(desk.page(action), "#status") == ["Scheduled"]
    assert desk.decide(action, "cancel").status == "cancelled"
    pass_time(hours=1)
    work()
    assert desk.smtp.deliveries == []


def test_a_temporary_refusal_is_explained(desk, propose):
    page = desk.page(desk.approve(propose(to=["busy@example.org"])))
    assert texts(page, "#status") == ["Will try again"]
    assert "Cancel action" in buttons(page)


def test_undo_is_offered_once_and_only_where_it_can_work(desk, propose):
    assert "Undo" not in buttons(desk.page(desk.approve(propose())))
    action = desk.do("trash_email", emailIds=desk.receive(mail()))
    assert "Undo" in buttons(desk.page(action))
    assert desk.decide(action, "undo").status == "succeeded"
    assert desk.subjects() == ["Lunch"]
    assert "Undo" not in buttons(desk.page(action))


def test_a_duplicate_links_to_the_first(desk, propose):
    first = desk.approve(propose())
    page = desk.page(propose())
    assert page.css_first(f'.notice.warning a[href="/outbox/{first["id"]}"]')


def test_an_expired_action_offers_no_decision(desk, propose):
    action = propose()
    pass_time(days=8)
    assert buttons(desk.page(action)) == ["Back to the Outbox"]


def test_a_held_read_shows_what_it_would_reveal(desk, owner):
    (email_id,) = desk.receive(mail(body="The code is 4711."))
    owner.set_mode("read_mail", "Ask")
    held = desk.agent.call("get_email", emailId=email_id)
    assert "The code is 4711." in desk.preview(held).text()
    assert buttons(desk.page(held)) == ["Confirm", "Reject"]
    desk.decide(held, "confirm")
    assert texts(desk.page(held), "#status") == ["Allowed"]
    assert desk.report(held)["grantToken"]


def test_an_attachment_is_a_download_that_cannot_run(desk, owner, outsider, propose):
    file = {"name": "a.js", "type": "text/javascript", "contentBase64": b64encode(b"alert(1)").decode()}
    link = desk.preview(propose(attachments=[file])).css_first("a[href*='/files/']").attributes["href"]
    response = owner.browser().get(link)
    assert response.getvalue() == b"alert(1)"
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
    assert response["Content-Disposition"].startswith("attachment")
    assert outsider.browser().get(link).status_code == 404


def test_history_outlasts_its_account(desk, owner, propose):
    sent, waiting = desk.approve(propose()), propose(subject="Later")
    owner.browser().post(f"/connections/{desk.account.id}/remove")
    assert [texts(desk.page(each), "#status") for each in (sent, waiting)] == [["Done"], ["Rejected"]]
