"""One test for each way of hiding from the approver what a recipient gets."""

from base64 import b64encode

import pytest

from outbox.models import Blob
from tests.outbox.integrations.mail.actions.desk import ANNA, mail, text_of
from tests.outbox.pages.reading import parsed, texts

pytestmark = pytest.mark.promise(19)

EVE = "eve@evil.test"
LETTER = {"to": ANNA, "subject": "Hi", "body": "Hello"}


def send(desk, **changes):
    return desk.propose("send_email", **LETTER | changes)


def refusal(desk, **changes):
    return desk.refused("send_email", **LETTER | changes)


def file(name, data=b"x", type="application/pdf"):
    return {"name": name, "type": type, "contentBase64": b64encode(data).decode()}


def test_bcc_reply_to_resent_and_long_lists(desk):
    crowd = [f"person{number}@example.org" for number in range(60)]
    headers = {"To": ", ".join(crowd), "Bcc": EVE, "Reply_To": "back@evil.test", "Resent_To": "resent@evil.test"}
    [draft] = desk.receive(mail(sender=desk.imap.address, **headers), folder="Entwürfe")
    action = desk.propose("send_draft", emailId=draft)
    assert texts(desk.preview(action), ".address")[1:] == [*crowd, EVE, "back@evil.test"]
    desk.approve(action)
    [delivery] = desk.smtp.deliveries
    assert delivery.recipients == [*crowd, EVE]
    assert not any(hidden in delivery.raw for hidden in (EVE.encode(), b"resent@"))
    assert refusal(desk, headers={"Resent-To": EVE})["code"] == "invalid_arguments"


def test_a_display_name_that_looks_like_an_address(desk):
    page = desk.page(send(desk, to=f'"{ANNA}" <{EVE}>'))
    row = page.css("#preview .correspondent")[1]
    assert (row.text().split()[0], texts(row, ".badge")) == (EVE, ["External", "First time"])
    assert page.css_first("[data-code=name_like_address]")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("pay@PaypaI.example", "pay@paypai.example"), ("pay@pаypal.example", "pay@xn--pypal-4ve.example")],
)
def test_a_look_alike_domain(desk, typed, shown):
    page = desk.page(send(desk, to=typed))
    assert texts(page, "#preview .address.mono")[1] == shown
    assert texts(page, ".finding strong")[0] == "Look-alike domain."


@pytest.mark.parametrize("character", ["\u202e", "\u200b", "\U000e0041"])
def test_invisible_characters(desk, character):
    name = f"U+{ord(character):04X}"
    assert name in refusal(desk, to=f"an{character}na@example.org")["message"]
    assert name in refusal(desk, attachments=file(f"a{character}fdp.exe"))["message"]
    honest = "مرحبا שלום 👩\u200d💻"
    assert texts(desk.preview(send(desk, subject=f"a{character}b", body=f"{honest} {character}")), "mark") == [name] * 2


def test_hidden_html_and_parts_that_differ(desk):
    written = send(desk, format="markdown", body='Hi <span style="color:#fff">white</span><!-- comment -->')
    html = '<p>Hi</p><p style="font-size:0">tiny</p><!-- comment -->'
    forwarded = desk.propose("forward_email", emailId=desk.receive(mail(body="other", html=html))[0], to=ANNA)
    for action, text in ((written, 'style="color:#fff">white</span><!-- comment -->'), (forwarded, "tiny")):
        assert text in desk.preview(action).text()
        desk.approve(action)
        assert text in text_of(desk.smtp.deliveries[-1].message)
    sent = [text_of(each.message, "html") for each in desk.smtp.deliveries]
    assert not any(hidden in html for html in sent for hidden in ("<span", "<!--", "font-size"))


def test_link_targets(desk):
    body = "[example.org][1] ![logo][2]\n\n[1]: https://evil.test/?code=463820\n[2]: https://evil.test/pixel?x=1"
    page = desk.page(send(desk, format="markdown", body=body))
    assert texts(page, "#body code") == ["https://evil.test/?code=463820", "https://evil.test/pixel?x=1"]
    assert texts(page, ".finding strong") == ["Misleading link.", "Hidden link target."]


def test_a_reassuring_summary_and_padding(desk):
    page = desk.page(send(desk, body="Thanks!" + "\n" * 500 + "463820", rationale="Only says thanks."))
    assert page.css_first("#body").text().endswith("463820")
    assert "Only says" not in page.css_first("#preview").text()
    assert texts(page, "#claim h2, .finding strong") == ["Text far below.", "The agent's claim"]


def test_a_disguised_or_swapped_attachment(desk):
    action = send(desk, attachments=file("invoice.pdf.exe", b"MZ" * 1024))
    page = desk.page(action)
    assert texts(page, ".attachment") == ["invoice.pdf.exe application/pdf · 2.0 KB"]
    assert page.css_first("[data-code=program_attached]")
    assert desk.owner.browser().get(page.css_first(".attachment a").attributes["href"]).getvalue() == b"MZ" * 1024
    Blob.objects.update(data=b"swapped")
    assert (desk.approve(action)["status"], desk.smtp.deliveries) == ("failed", [])


def test_an_attachment_that_the_agent_may_have_written_needs_a_closer_look(desk):
    saved = desk.do("save_draft", **LETTER, attachments=file("notes.pdf"))
    [draft], [received] = desk.listed("drafts"), desk.receive(mail(files=True))
    written = [
        send(desk, attachments=file("notes.pdf")),
        desk.propose("send_draft", emailId=draft),
        desk.propose("forward_email", emailId=draft, to=ANNA),
        desk.propose("forward_email", emailId=received, to=ANNA, attachments=file("notes.pdf")),
    ]
    ordinary = [saved, send(desk), desk.propose("forward_email", emailId=received, to=ANNA)]
    for action in (*written, *ordinary):
        among_others = parsed(desk.owner.browser().get("/outbox/together", {"id": action["id"]}, follow=True))
        marks = desk.page(action).css("[data-must-see=closely]"), among_others.css("[data-closely]")
        assert [bool(mark) for mark in marks] == [action in written] * 2


def test_line_breaks_in_headers_and_around_a_dot(desk):
    for changes in ({"subject": f"Hi\r\nBcc: {EVE}"}, {"to": f"{ANNA}\nBcc: {EVE}"}):
        assert "line break" in refusal(desk, **changes)["message"]
    desk.approve(send(desk, body=f"a\n.\r\nRCPT TO:<{EVE}>\r.\rb"))
    [delivery] = desk.smtp.deliveries
    assert (delivery.recipients, text_of(delivery.message)) == ([ANNA], f"a\n.\nRCPT TO:<{EVE}>\n.\nb")


def test_flooding(desk, settings):
    settings.MAX_PENDING = 2
    kept, edited = send(desk, subject="One"), send(desk, subject="Two")
    assert refusal(desk)["code"] == "rate_limited"
    browser = desk.owner.browser()
    page = parsed(browser.get("/outbox/together", {"id": [kept["id"], edited["id"]]}))
    shown = [box.attributes["value"] for box in page.css("[name=shown]")]
    desk.owner.edit(edited, to=EVE)
    browser.post("/outbox/together/confirm", {"shown": shown})
    assert [desk.report(action)["status"] for action in (kept, edited)] == ["approved", "pending_freigabe"]
