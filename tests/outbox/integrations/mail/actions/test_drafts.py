from base64 import b64encode

import pytest

from tests.cast import pass_time, work
from tests.outbox.integrations.mail.actions.desk import ANNA, PDF, PNG, addresses, files_of, mail, text_of

DRAFTS, BEA = "Entwürfe", "bea@example.org"
HELLO = {"to": ANNA, "subject": "Grüße – bald", "body": "Hi", "confidence": 0.8}
FILE = {"name": "a.pdf", "contentBase64": b64encode(PDF).decode()}


def save(desk, **arguments):
    """Without a person."""
    action = desk.propose("save_draft", **arguments)
    work()
    return desk.report(action)["result"]["emailId"]


def persons_draft(desk, **fields):
    return desk.receive(mail(**{"sender": desk.imap.address, "To": ANNA} | fields), folder=DRAFTS, flags=["\\Draft"])[0]


def person_saves_again(desk):
    """As mail programs do: a new message with the same Message-ID, and the old one expunged."""
    [raw] = desk.imap.raw(DRAFTS)
    with desk.imap.client(DRAFTS) as client:
        client.delete_messages(client.search())
        client.expunge()
    return desk.receive(raw.replace(b"\r\n\r\nHi", b"\r\n\r\nYo"), folder=DRAFTS)[0]


def test_a_draft_token_saves_without_approval_and_cannot_send(desk):
    desk.agent = desk.owner.agent("mail:draft")
    desk.account.identities.update(name="Müller, Jörg")
    email_id = save(desk, **HELLO, bcc=BEA)
    [draft] = desk.imap.messages(DRAFTS)
    assert (desk.imap.flags(DRAFTS), desk.smtp.connections) == ([{"\\Draft", "\\Seen"}], 0)
    assert desk.imap.raw(DRAFTS)[0].isascii()
    assert (draft["Subject"], addresses(draft, "Bcc")) == ("Grüße – bald", [BEA])
    assert draft["From"].addresses[0].display_name == "Müller, Jörg"
    assert [tool for tool in desk.agent.tools() if tool.startswith("enqueue")] == ["enqueue_save_draft"]
    assert desk.refused("send_draft", emailId=email_id)["code"] == "forbidden"


@pytest.mark.parametrize("confidence", [None, 0.79])
def test_an_unsure_agent_has_to_ask(desk, confidence):
    assert desk.propose("save_draft", body="No recipient yet", confidence=confidence)["status"] == "pending_freigabe"


@pytest.mark.parametrize("hide", [[], ["MOVE"], ["MOVE", "UIDPLUS"]], ids=str)
def test_revising_leaves_one_draft_with_what_was_not_mentioned(make_desk, hide):
    desk = make_desk(hide=hide)
    desk.account.identities.update(signature="Robin")
    [original] = desk.receive(mail(Message_ID="<1@example.org>", Cc=BEA))
    first = save(desk, replyToEmailId=original, body="Yes", attachments=FILE, confidence=1)
    second = save(desk, replacesEmailId=first, body="No", confidence=1)
    save(desk, replacesEmailId=second, cc=BEA, confidence=1)
    drafts = zip(desk.imap.messages(DRAFTS), desk.imap.flags(DRAFTS), strict=True)
    [draft] = [draft for draft, flags in drafts if "\\Deleted" not in flags]
    assert (addresses(draft, "To"), addresses(draft, "Cc"), files_of(draft)) == ([ANNA], [BEA], {"a.pdf": PDF})
    assert draft["In-Reply-To"] == "<1@example.org>"
    assert text_of(draft) == f"No\n\n-- \nRobin\n\nOn 2027-01-01 10:30, Anna <{ANNA}> wrote:\n> Shall we?"
    assert len(desk.imap.raw("Papierkorb")) == 2


@pytest.mark.parametrize("history", ["wrote", "changed", "edited the proposal", "other agent"])
def test_a_draft_that_someone_else_wrote_or_changed_is_replaced_only_on_asking(desk, history):
    if history == "wrote":
        email_id = persons_draft(desk)
    elif history == "edited the proposal":
        action = desk.propose("save_draft", **HELLO | {"confidence": 0})
        desk.edit(action, body="Mine")
        email_id = desk.approve(action)["result"]["emailId"]
    else:
        email_id = save(desk, **HELLO)
    if history == "changed":
        email_id = person_saves_again(desk)
    if history == "other agent":
        desk.agent = desk.owner.agent()
    desk.owner.set_mode("save_draft", "AllowAlways")
    action = desk.propose("save_draft", replacesEmailId=email_id, body="New")
    assert action["status"] == "pending_freigabe"
    assert "wrote or changed that draft" in desk.preview(action).text()
    desk.approve(action)
    assert [(text_of(draft), addresses(draft, "To")) for draft in desk.imap.messages(DRAFTS)] == [("New", [ANNA])]


@pytest.mark.parametrize("kind", ["save_draft", "send_draft"])
def test_a_draft_changed_after_the_proposal_is_left_alone(desk, kind):
    email_id = save(desk, **HELLO)
    action = desk.propose(kind, **{"emailId": email_id} if kind == "send_draft" else {"replacesEmailId": email_id})
    person_saves_again(desk)
    assert (desk.approve(action)["status"], desk.smtp.connections) == ("failed", 0)
    assert [text_of(draft) for draft in desk.imap.messages(DRAFTS)] == ["Yo"]


def test_other_mail_is_not_a_draft(desk):
    [email_id] = desk.receive(mail(sender=desk.imap.address, To=ANNA))
    assert "not a draft" in desk.refused("save_draft", replacesEmailId=email_id, body="x")["message"]
    assert "not a draft" in desk.refused("send_draft", emailId=email_id)["message"]


def test_a_lost_reply_to_the_upload_leaves_one_draft_that_can_be_revised(desk):
    desk.proxy.drop_reply("APPEND")
    action = desk.propose("save_draft", **HELLO, attachments=FILE)
    work()
    pass_time(minutes=5)
    email_id = desk.approve(action)["result"]["emailId"]
    assert len(desk.imap.raw(DRAFTS)) == 1
    assert desk.do("save_draft", replacesEmailId=email_id, body="New")["status"] == "succeeded"


def test_a_refused_upload_keeps_the_earlier_draft(desk):
    email_id = save(desk, **HELLO)
    desk.proxy.refuse("APPEND", "NO [OVERQUOTA] Full")
    assert "Full" in desk.do("save_draft", replacesEmailId=email_id, body="New")["error"]["message"]
    assert [text_of(draft) for draft in desk.imap.messages(DRAFTS)] == ["Hi"]


def test_it_works_on_a_server_with_only_an_inbox(desk, pymap):
    desk.configure(imap_url=pymap.url, username=pymap.address)
    save(desk, replacesEmailId=save(desk, **HELLO), body="New", confidence=1)
    assert [text_of(draft) for draft in pymap.messages("Drafts")] == ["New"]


class TestSending:
    def test_a_persons_draft_leaves_whole_and_once(self, desk):
        desk.account.identities.update(signature="Not added")
        desk.receive(mail(Message_ID="<1@example.org>"))
        html = '<p><b>Yes</b></p><img src="cid:logo@example.org">'
        headers = {"Bcc": BEA, "Reply_To": "desk@example.test", "In_Reply_To": "<1@example.org>", "X_Secret": "hidden"}
        email_id = persons_draft(desk, html=html, files=True, Resent_To="eve@example.net", **headers)
        action, again = desk.propose("send_draft", emailId=email_id), desk.propose("send_draft", emailId=email_id)
        assert "desk@example.test" in desk.preview(action).text()
        assert [desk.approve(each)["status"] for each in (action, again)] == ["succeeded", "pending_freigabe"]
        assert desk.approve(again)["status"] == "failed"  # though confirmed in spite of the warning
        [delivery] = desk.smtp.deliveries
        message = delivery.message
        assert (delivery.recipients, sorted(files_of(message).values())) == ([ANNA, BEA], [PDF, PNG])
        assert (text_of(message, "html"), message["Reply-To"]) == (html, "desk@example.test")
        assert not {"Bcc", "X-Secret", "Resent-To"} & set(message.keys())
        assert (desk.subjects(DRAFTS), desk.subjects("Gesendet")) == ([], ["Lunch"])
        assert (message["In-Reply-To"], desk.imap.flags()) == ("<1@example.org>", [{"\\Answered"}])

    def test_plain_text_leaves_exactly(self, desk):
        body = "Hi\n\n\n  indented\n\n-- \nRobin"
        desk.do("send_draft", emailId=persons_draft(desk, body=body))
        assert text_of(desk.smtp.deliveries[0].message) == body

    @pytest.mark.parametrize(("edit", "has_html"), [({"cc": BEA}, True), ({"body": "No"}, False)])
    def test_only_an_edit_of_the_text_drops_the_formatting(self, desk, edit, has_html):
        action = desk.propose("send_draft", emailId=persons_draft(desk, html="<p><b>Yes</b></p>"))
        desk.edit(action, **edit)
        desk.approve(action)
        message = desk.smtp.deliveries[0].message
        assert (text_of(message), message.is_multipart()) == (edit.get("body", "Yes"), has_html)

    @pytest.mark.parametrize(
        ("fields", "cause"), [({"sender": BEA}, "not an identity"), ({"To": None}, "no recipient")]
    )
    def test_a_draft_that_cannot_be_sent_is_refused(self, desk, fields, cause):
        assert cause in desk.refused("send_draft", emailId=persons_draft(desk, **fields))["message"]

    def test_a_recipient_that_is_only_a_name_is_not_dropped_silently(self, desk):
        raw = f"From: {desk.imap.address}\nTo: {ANNA}\nCc: Bea\nSubject: Hi\n\nHi\n"
        [email_id] = desk.receive(raw, folder=DRAFTS)
        assert "Bea" in desk.refused("send_draft", emailId=email_id)["message"]
