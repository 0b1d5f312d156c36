from email.message import EmailMessage

import pytest

from outbox.integrations.mail.index import changes
from outbox.models import Blob
from tests.outbox.examples import connect_mail
from tests.outbox.integrations.mail.actions.desk import ANNA, PDF, PNG, files_of, mail, text_of

BEA = "bea@example.org"
HTML = '<p>See <a href="https://example.org/m">the menu</a></p><img src="cid:logo@example.org" alt="Logo">'


def downloads(desk, action):
    links = desk.preview(action).css(".attachment a")
    return {link.text(): desk.owner.browser().get(link.attributes["href"]).getvalue() for link in links}


@pytest.mark.parametrize("padding", [0, 200_000], ids=["small", "large"])
def test_it_carries_attachments_and_inline_images(desk, padding):
    original = mail("WG: Lunch", html=HTML, files=True, To=BEA)
    original.add_attachment(bytes(padding), "application", "zip", filename="more.zip")
    action = desk.propose("forward_email", emailId=desk.receive(original)[0], to=BEA, body="FYI")
    shown = downloads(desk, action)
    assert sorted(shown.values()) == sorted([PNG, PDF, bytes(padding)])
    assert not Blob.objects.exists()
    desk.approve(action)
    message = desk.smtp.deliveries[0].message
    assert (message["Subject"], message["In-Reply-To"], files_of(message)) == ("Fwd: Lunch", None, shown)
    assert '<img src="cid:logo@example.org" alt="Logo">' in text_of(message, "html")
    assert [part["Content-ID"] for part in message.get_body(["related"]).iter_parts()] == [None, "<logo@example.org>"]
    assert text_of(message) == (
        f"FYI\n\n---------- Forwarded message ----------\nFrom: Anna <{ANNA}>\nDate: 2027-01-01 10:30\n"
        f"Subject: WG: Lunch\nTo: {BEA}\n\nSee the menu <https://example.org/m>\n\n[Logo]"
    )
    assert desk.imap.flags() == [{"$Forwarded"}]


def test_an_attached_message_and_a_labelled_text_stay_what_they_are(desk):
    original = mail()
    original.add_attachment(mail("Inner"))
    original.add_attachment("Grüße", charset="iso-8859-1", filename="a.txt")
    desk.do("forward_email", emailId=desk.receive(original)[0], to=BEA)
    inner, text = desk.smtp.deliveries[0].message.iter_attachments()
    assert (inner.get_content()["Subject"], text.get_content().strip()) == ("Inner", "Grüße")


def test_text_beside_an_html_footer_is_kept(desk):
    original, footer = mail(body="The point"), EmailMessage()
    footer.set_content("<p>Unsubscribe</p>", subtype="html")
    original.make_mixed()
    original.attach(footer)
    desk.do("forward_email", emailId=desk.receive(original)[0], to=BEA)
    assert text_of(desk.smtp.deliveries[0].message).endswith("The point\n\nUnsubscribe")


def test_html_too_intricate_to_clean_goes_as_text(desk):
    desk.do("forward_email", emailId=desk.receive(mail(body="", html="<b>\n" * 2000 + "Deep"))[0], to=BEA)
    message = desk.smtp.deliveries[0].message
    assert (message.get_content_type(), text_of(message)[-4:]) == ("text/plain", "Deep")


@pytest.mark.promise(17)
@pytest.mark.parametrize("fate", ["removed", "changed"])
def test_nothing_is_sent_if_an_attachment_is_not_what_was_shown(desk, fate):
    original = mail(files=True)
    action = desk.propose("forward_email", emailId=desk.receive(original)[0], to=BEA)
    [stored] = desk.imap.maildir.glob("[cn][ue][rw]/*")
    if fate == "removed":
        stored.unlink()
    else:
        stored.write_bytes(stored.read_bytes().replace(b"JVBERi0x", b"JVBERi0y"))
        desk.proxy.cut()  # Dovecot keeps the file open
    report = desk.approve(action)
    assert (report["status"], desk.smtp.connections) == ("failed", 0)
    assert "Menü.pdf" in report["error"]["message"]


def test_it_still_works_after_the_original_was_archived(desk):
    [email_id] = desk.receive(mail(files=True))
    action = desk.propose("forward_email", emailId=email_id, to=BEA)
    desk.do("archive_email", emailIds=email_id)
    desk.approve(action)
    assert files_of(desk.smtp.deliveries[0].message) == {"Menü.pdf": PDF}


def test_the_reviewer_can_leave_an_image_out(desk):
    action = desk.propose("forward_email", emailId=desk.receive(mail(html=HTML, files=True))[0], to=BEA)
    _, pdf = desk.page(action, "/edit").css("[name=attachments]")
    desk.edit(action, attachments=pdf.attributes["value"])
    desk.approve(action)
    message = desk.smtp.deliveries[0].message
    assert files_of(message) == {"Menü.pdf": PDF}
    assert "<img" not in text_of(message, "html")


def test_an_attachment_by_reference_never_passes_through_the_agent(desk):
    [email_id] = desk.receive(mail(files=True))
    desk.do("send_email", to=BEA, attachments={"emailId": email_id, "attachmentId": 2, "name": "menu.pdf"})
    assert files_of(desk.smtp.deliveries[0].message) == {"menu.pdf": PDF}
    error = desk.refused("send_email", to=BEA, attachments={"emailId": email_id, "attachmentId": "9"})
    assert (error["code"], error["hint"]) == ("not_found", "Its attachments' ids: 2.")


def test_another_persons_attachment_needs_their_leave_to_read(desk, teammate, make_imap):
    imap = make_imap()
    imap.append(mail(files=True))
    login = {"address": imap.address, "password": imap.password, "imap_url": imap.url, "check": False}
    theirs = connect_mail(owner=teammate.person, organization=teammate.organization, **login)
    arguments = {"to": BEA, "attachments": {"emailId": changes.record_append(theirs, "INBOX", 1), "attachmentId": "2"}}
    assert desk.refused("send_email", **arguments)["code"] == "not_found"
    desk.owner.given(theirs)
    desk.do("send_email", **arguments)
    assert files_of(desk.smtp.deliveries[0].message) == {"Menü.pdf": PDF}
    teammate.set_mode("read_mail", "Ask")
    assert desk.refused("send_email", **arguments)["code"] == "denied_by_policy"
