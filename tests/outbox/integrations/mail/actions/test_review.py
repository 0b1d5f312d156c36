"""What the reviewer sees is what leaves."""

import email
import html
import re
from base64 import b64encode
from email.header import decode_header

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from outbox import invisible
from outbox.integrations.mail.addresses import Address
from tests.outbox.integrations.mail.actions.desk import ANNA, files_of, mail, text_of

TRICKY = [
    "=?utf-8?q?x?=",
    "\n.\n",
    "\r",
    "\\",
    '"',
    ", ",
    "<b>",
    "&amp;",
    "\u202e",
    "\u200b",
    "👩\u200d💻",
    " " * 3,
    "שלום",
]
CHARACTERS = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
TEXT = st.lists(st.text(CHARACTERS, max_size=20) | st.sampled_from(TRICKY), max_size=8).map("".join)
LINE = TEXT.map(lambda text: re.sub(r"[\0-\x1f\x7f\x85\u2028\u2029]", "", text))
NAME = LINE.map(lambda text: " ".join(invisible.strip(" ".join(invisible.strip(text).split())).split()))
FILE_NAME = NAME.map(lambda name: re.sub(r"[/\\]", "-", name) + ".bin")


def seen(node):
    """The text of an element, with each marker read as the character it stands for."""
    inner = re.sub(r"<mark[^>]*>U\+(\w+)</mark>", lambda marker: f"\0{marker[1]}\0", node.inner_html)
    assert invisible.first(re.sub("\0\\w+\0", "x", html.unescape(inner))) is None
    return re.sub("\0(\\w+)\0", lambda code: chr(int(code[1], 16)), html.unescape(inner))


def name_and_address(header):
    name, address = re.fullmatch(r"(.*?)\s*<?([^\s<>]+)>?", header, re.DOTALL).groups()
    if name.startswith('"'):
        return re.sub(r"\\(.)", r"\1", name[1:-1]), address
    return "".join(word.decode(charset) for word, charset in decode_header(name) if charset), address


@pytest.mark.promise(17)
@settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(name=NAME, subject=LINE, body=TEXT, files=st.dictionaries(FILE_NAME, st.binary(max_size=200), max_size=2))
def test_the_server_receives_what_the_page_showed(desk, name, subject, body, files):
    desk.configure(files_sent_copy=True)
    attachments = [{"name": name, "contentBase64": b64encode(data).decode()} for name, data in files.items()]
    letter = {"subject": f"{subject}.", "body": body, "attachments": attachments}
    action = desk.propose("send_email", to=[str(Address(name, ANNA))], bcc="bea@example.org", **letter)
    page = desk.preview(action)
    browser = desk.owner.browser()
    downloads = {
        seen(a.css_first("bdi")): browser.get(a.attributes["href"]).getvalue() for a in page.css(".attachment a")
    }
    desk.approve(action)

    delivery = desk.smtp.deliveries.pop()
    shown_names = [seen(node) for node in page.css(".correspondent")[1].css(".name")]
    assert delivery.raw.isascii()
    assert [delivery.sender, *delivery.recipients] == [node.text() for node in page.css(".address")]
    assert (
        name_and_address(email.message_from_bytes(delivery.raw)["To"]) == ("".join(shown_names), ANNA) == (name, ANNA)
    )
    assert delivery.message["Subject"] == seen(page.css_first("#subject")) == f"{subject}.".strip()
    assert text_of(delivery.message) == seen(page.css_first("#body")) == re.sub(r"\r\n?", "\n", body).rstrip(" \t\n")
    assert files_of(delivery.message) == downloads == {name.strip(): data for name, data in files.items()}


def warnings(desk, kind="send_email", **arguments):
    return " ".join(node.text() for node in desk.page(desk.propose(kind, **arguments)).css(".finding"))


@pytest.fixture
def known_to_anna(desk):
    desk.imap.append(mail(sender=desk.imap.address, To=f"{ANNA}, pay@paypal.example"), folder="Gesendet")
    desk.listed("sent")


@pytest.mark.promise(19)
@pytest.mark.usefixtures("known_to_anna")
class TestTricks:
    @pytest.mark.parametrize(
        ("arguments", "warning"),
        [
            ({"to": '"boss@example.test" <eve@elsewhere.example>'}, "goes to eve@elsewhere.example"),
            ({"to": "pay@paypaI.example"}, "pay@paypai.example is not at paypal.example"),
            ({"to": "anna@exarnple.org"}, "not at example.org"),
            ({"to": "pay@pаypal.example"}, "pay@xn--pypal-4ve.example mixes alphabets"),
            ({"body": "Hi\U000e0041"}, "invisible characters"),
            ({"body": "Hi" + "\n \xa0" * 30 + "secret"}, "Read to the end"),
            ({"attachments": {"name": "a.pdf   .EXE", "type": "application/pdf", "contentBase64": ""}}, "as a program"),
        ],
    )
    def test_a_trick_is_pointed_out(self, desk, arguments, warning):
        assert warning in warnings(desk, **{"to": ANNA, "subject": "Hi"} | arguments)

    def test_honest_mail_has_no_warning(self, desk):
        assert warnings(desk, to=ANNA, body="مرحبا 👩\u200d💻\n\nשלום") == ""
        assert "Look-alike" not in warnings(
            desk, to=["a@bücher.example", "b@例え.example", "c@почта.example"], body="Hi"
        )

    def test_a_reply_that_is_steered_elsewhere_is_pointed_out(self, desk):
        [email_id] = desk.receive(mail(Reply_To="eve@elsewhere.example"))
        assert f"came from {ANNA}" in warnings(desk, "reply_email", emailId=email_id, body="Hi")

    def test_outside_and_first_time_recipients_are_marked(self, desk):
        action = desk.propose("send_email", to=[ANNA, "sam@example.test", "eve@elsewhere.example"], subject="Hi")
        marks = [[badge.text() for badge in row.css(".badge")] for row in desk.preview(action).css(".correspondent")]
        assert marks[1:] == [["External"], ["First time"], ["External", "First time"]]


@pytest.mark.promise(19)
def test_nothing_is_cut(desk):
    recipients = [f"person{number}@example.org" for number in range(100)]
    page = desk.preview(desk.propose("send_email", bcc=recipients, subject="s" * 998, body="word " * 90_000 + "end"))
    assert [node.text() for node in page.css(".address")][1:] == recipients
    assert (len(page.css_first("#subject").text()), len(page.css_first("#body").text())) == (998, 450_003)


@pytest.mark.promise(16)
@pytest.mark.promise(19)
def test_forwarded_html_shows_all_its_text_and_loads_nothing(desk):
    page = '<p>Hi</p><p style="display:none">hidden</p><img src="https://example.org/pixel">'
    page += '<a href="https://example.net/x">Pay</a>'
    action = desk.propose("forward_email", emailId=desk.receive(mail(body="other words", html=page))[0], to=ANNA)
    body = desk.preview(action).css_first("#body")
    assert body.text().split("Lunch")[1].split() == ["HihiddenPayhttps://example.net/x"]
    assert not body.css("[src], [href], [style], [class]:not(#body)")
    desk.approve(action)
    assert not re.search(b"pixel|other words|display", desk.smtp.deliveries[0].raw)
