"""An action is no side door to mail that its agent may not read."""

import json

import pytest

from tests.outbox.integrations.mail.actions.desk import mail

BEA = "bea@example.org"


def secret_mail(**fields):
    message = mail(**{"subject": "zebra", "body": "zebra", "sender": "Zebra <zebra@example.org>"} | fields)
    message.add_attachment(b"zebra", "application", "pdf", filename="zebra.pdf")
    return message


def proposals(email_id, draft_id):
    attachment = {"emailId": email_id, "attachmentId": "2"}
    return [
        ("reply_email", {"emailId": email_id, "body": "Hi", "replyAll": True}, {"subject": "zebra 2", "cc": BEA}),
        ("forward_email", {"emailId": email_id, "to": BEA}, {"attachments": []}),
        ("send_email", {"to": BEA, "subject": "Hi", "attachments": attachment}, {"attachments": []}),
        ("save_draft", {"replyToEmailId": email_id, "body": "Hi"}, {"to": BEA}),
        ("send_draft", {"emailId": draft_id}, {"body": "zebra 2"}),
        ("flag_email", {"emailIds": email_id, "seen": True}, {"flagged": "True"}),
        ("move_email", {"emailIds": email_id, "toMailbox": "archive"}, {"folder": "Zebras", "create": "on"}),
        ("trash_email", {"emailIds": email_id}, {}),
    ]


@pytest.mark.parametrize("mode", ["Ask", "Deny"])
def test_results_and_edits_show_nothing_while_reads_are_not_free(desk, mode):
    [email_id] = desk.receive(secret_mail(Cc="nobody@zebra.example"))
    [draft_id] = desk.receive(secret_mail(sender=desk.imap.address, To="zebra@example.org"), folder="Entwürfe")
    desk.owner.set_mode("read_mail", mode)
    for kind, arguments, edit in proposals(email_id, draft_id):
        action = desk.propose(kind, **arguments)
        assert "zebra" in desk.preview(action).text()
        assert not desk.edit(action, **edit)
        told = [action, desk.report(action), desk.approve(action), desk.agent.call("list_actions")]
        assert told[2]["status"] == "succeeded"
        assert "zebra" not in json.dumps(told).lower(), kind


@pytest.mark.parametrize(("mode", "is_shown"), [("AllowAlways", True), ("Ask", False)])
def test_refusals_quote_mail_only_to_those_who_may_read_it(desk, mode, is_shown):
    [email_id] = desk.receive(secret_mail(sender="zebra@localhost"))
    [draft_id] = desk.receive(secret_mail(To=BEA), folder="Entwürfe")
    with desk.imap.client() as client:
        client.create_folder("Zebras")
    desk.owner.set_mode("read_mail", mode)
    errors = [
        desk.refused("reply_email", emailId=email_id, body="Hi"),
        desk.refused("save_draft", replyToEmailId=email_id, body="Hi"),
        desk.refused("send_draft", emailId=draft_id),
        desk.refused("move_email", emailIds=email_id, toMailbox="Nowhere"),
    ]
    assert ["zebra" in json.dumps(error).lower() for error in errors] == [is_shown] * 4


@pytest.mark.parametrize("barrier", ["hidden folder", "other account", "outsider"])
def test_mail_out_of_reach_looks_like_no_mail(desk, make_desk, outsider, barrier):
    [email_id] = desk.receive(secret_mail(sender=desk.imap.address, To=BEA), folder="Entwürfe")
    if barrier == "hidden folder":
        desk.configure(hidden_folders=["Entwürfe"])
    elif barrier == "other account":
        desk.agent = desk.owner.agent(account_ids=[str(make_desk().account.id)])
    else:
        desk.agent = make_desk(member=outsider).agent
    for kind, arguments, _ in proposals(email_id, email_id):
        assert desk.refused(kind, **arguments)["message"] == f"There is no email {email_id}."


def test_a_hidden_folder_cannot_be_named_but_still_serves_as_the_trash(desk):
    desk.configure(hidden_folders=["Papierkorb"])
    ids = desk.receive(mail())
    hidden, missing = (desk.refused("move_email", emailIds=ids, toMailbox=name) for name in ("Papierkorb", "Nowhere"))
    assert (hidden["code"], hidden["hint"]) == (missing["code"], missing["hint"])
    report = desk.do("trash_email", emailIds=ids)
    assert "Papierkorb" not in json.dumps([report, hidden["hint"]])
    assert desk.subjects("Papierkorb") == ["Lunch"]
    assert (desk.decide(report, "undo").status, desk.subjects()) == ("succeeded", ["Lunch"])


def test_only_those_who_review_it_can_download_an_attachment(desk, teammate):
    action = desk.propose("forward_email", emailId=desk.receive(secret_mail())[0], to=BEA)
    url = desk.preview(action).css_first(".attachment a").attributes["href"]
    teammate.given(desk.account)
    clients = [desk.owner.browser(), teammate.browser(), desk.agent.http]
    assert [client.get(url).status_code for client in clients] == [200, 404, 302]
