import pytest

from outbox.models import Action
from tests.outbox.integrations.mail.actions.desk import ANNA, addresses, mail, text_of

BEA, LIST = "bea@example.org", "team@lists.example.org"


def sent_or_drafted(desk, kind, email_id, **arguments):
    desk.do(kind, **{"emailId" if kind == "reply_email" else "replyToEmailId": email_id}, **arguments)
    return desk.smtp.deliveries[0].message if kind == "reply_email" else desk.imap.messages("Entwürfe")[0]


@pytest.mark.parametrize("kind", ["reply_email", "save_draft"])
def test_a_reply_to_all_stays_in_the_thread(desk, kind):
    original = mail(
        "AW: RE: Grüße",
        "Shall we?\n\n> Earlier",
        To=BEA,
        Cc=f"Me <{desk.imap.address.upper()}>, carl@example.org",
        Reply_To=LIST,
        Message_ID="<3@example.org>",
        References="<1@example.org> <2@example.org>",
    )
    reply = sent_or_drafted(desk, kind, *desk.receive(original), body="Yes.", replyAll=True)
    assert (addresses(reply, "To"), addresses(reply, "Cc")) == ([LIST], [BEA, "carl@example.org"])
    assert (reply["Subject"], reply["In-Reply-To"]) == ("Re: Grüße", "<3@example.org>")
    assert reply["References"].split() == ["<1@example.org>", "<2@example.org>", "<3@example.org>"]
    assert text_of(reply) == f"Yes.\n\nOn 2027-01-01 10:30, Anna <{ANNA}> wrote:\n> Shall we?\n>\n>> Earlier"
    assert desk.imap.flags() == [{"\\Answered"} if kind == "reply_email" else set()]


def test_a_plain_reply_goes_to_the_sender_from_the_alias_that_was_written_to(desk):
    desk.account.identities.create(address="sales@example.test", signature="Sales")
    [email_id] = desk.receive(mail(To="SALES@example.test", Cc=BEA, body="<b>Hi</b>"))
    desk.do("reply_email", emailId=email_id, body="**Yes**", format="markdown")
    [delivery] = desk.smtp.deliveries
    assert (delivery.sender, delivery.recipients) == ("sales@example.test", [ANNA])
    assert text_of(delivery.message).startswith("Yes\n\n-- \nSales\n\nOn ")
    assert "<blockquote><p>&lt;b&gt;Hi&lt;/b&gt;</p>" in text_of(delivery.message, "html")


def test_a_reply_to_our_own_mail_follows_up_with_its_recipients(desk):
    [email_id] = desk.receive(mail(sender=desk.imap.address, To=BEA), folder="Gesendet")
    desk.do("reply_email", emailId=email_id, body="Any news?")
    assert desk.smtp.deliveries[0].recipients == [BEA]


def test_an_original_without_subject_or_id_can_be_answered(desk):
    [email_id] = desk.receive(mail(None, Message_ID=None, Date=None))
    desk.do("reply_email", emailId=email_id, body="Yes")
    reply = desk.smtp.deliveries[0].message
    assert (reply["Subject"], reply["In-Reply-To"], desk.imap.flags()) == ("Re:", None, [{"\\Answered"}])


def test_an_unusable_sender_is_named_and_can_be_overridden(desk):
    [email_id] = desk.receive(mail(sender="daemon@localhost"))
    assert "daemon@localhost" in desk.refused("reply_email", emailId=email_id, body="Hi")["message"]
    assert desk.do("reply_email", emailId=email_id, body="Hi", to=BEA)["status"] == "succeeded"


def test_an_argument_that_would_be_ignored_is_refused(desk):
    error = desk.refused("reply_email", emailId=desk.receive(mail())[0], body="Yes", draft=True)
    assert "Unknown or repeated argument draft" in error["message"]
    assert (Action.objects.count(), desk.smtp.connections) == (0, 0)


def test_it_marks_the_original_where_that_now_is(desk):
    [email_id] = desk.receive(mail())
    reply = desk.propose("reply_email", emailId=email_id, body="Yes")
    desk.do("archive_email", emailIds=email_id)
    desk.approve(reply)
    assert desk.imap.flags("Archiv") == [{"\\Answered"}]


def test_a_failure_to_mark_the_original_is_a_warning(desk):
    [email_id] = desk.receive(mail())
    desk.proxy.refuse("UID STORE", "NO Not now")
    report = desk.do("reply_email", emailId=email_id, body="Yes")
    assert (report["status"], len(report["result"]["warnings"])) == ("succeeded", 1)


@pytest.mark.promise(13)
def test_a_rule_for_replies_does_not_cover_new_recipients(desk):
    desk.owner.set_mode("reply_email", "AllowAlways")
    desk.imap.append(mail(To=ANNA), folder="Gesendet")
    desk.listed("sent")
    [email_id] = desk.receive(mail())
    assert desk.propose("reply_email", emailId=email_id, body="Yes")["status"] == "approved"
    assert desk.propose("reply_email", emailId=email_id, body="Yes", bcc=BEA)["status"] == "pending_freigabe"


def test_an_edit_keeps_the_thread_and_can_drop_the_quote(desk):
    action = desk.propose("reply_email", emailId=desk.receive(mail(Message_ID="<1@example.org>"))[0], body="Yes")
    desk.edit(action, body="No", quoted=[])
    desk.approve(action)
    reply = desk.smtp.deliveries[0].message
    assert (text_of(reply), reply["In-Reply-To"]) == ("No", "<1@example.org>")
