import email
import email.policy
from datetime import UTC, datetime
from email.header import decode_header, make_header

import pytest

from outbox.integrations.mail.addresses import Address
from outbox.integrations.mail.compose import File, Message, build, carried_type

JOERG = Address("Müller, Jörg", "j@example.org")


def built(**fields):
    defaults = {"sender": JOERG, "to": [JOERG], "subject": "Hi", "text": "Hi", "message_id": "<1@example.org>"}
    raw = build(Message(**defaults | fields, date=datetime(2027, 1, 2, tzinfo=UTC)))
    assert raw.isascii()
    assert raw.endswith(b"\r\n")
    assert all(len(line) <= 998 and b"\r" not in line and b"\n" not in line for line in raw.split(b"\r\n"))
    return email.message_from_bytes(raw, policy=email.policy.default), raw


@pytest.mark.parametrize(
    "subject",
    [
        "Grüße – bis später",
        "=?utf-8?q?not_encoded?=",
        "two  spaces",
        "x" * 990,
        "word " * 60 + "end",
        "会议 " * 80 + "!",
    ],
    ids=lambda subject: ascii(subject[:12]),
)
def test_headers_are_ascii_and_decode_back(subject):
    message, raw = built(subject=subject)
    assert message["Subject"] == subject
    assert [(a.display_name, a.addr_spec) for a in message["From"].addresses] == [("Müller, Jörg", "j@example.org")]
    assert b"<j@example.org>" in raw


@pytest.mark.parametrize("name", ["Müller, Jörg <x@example.net>, " * 5 + "Ende", "=?utf-8?q?a?=", "名" * 150])
def test_a_long_or_odd_name_stays_one_name(name):
    message, raw = built(to=[Address(name, "a@example.org")])
    assert [address.addr_spec for address in message["To"].addresses] == ["a@example.org"]
    assert str(make_header(decode_header(email.message_from_bytes(raw)["To"]))) == f"{name} <a@example.org>"


@pytest.mark.promise(19)
def test_bare_line_ends_around_a_dot_become_crlf():
    message, _ = built(text="a\r.\rb\n.\r\nc \u2028" + "d" * 2000)
    assert message.get_content() == "a\r\n.\r\nb\r\n.\r\nc \u2028" + "d" * 2000 + "\r\n"


def test_images_go_with_the_html_and_other_files_beside_it():
    name = 'Übersicht "2027"; ' + "長" * 60 + ".pdf"
    files = [File(name, "application/pdf", lambda: b"\x00%PDF\n"), File("logo.png", "image/png", lambda: b"png", "l@x")]
    message, _ = built(html='<img src="cid:l@x">', files=files)
    assert [part.get_content_type() for part in message.walk()] == [
        *("multipart/mixed", "multipart/alternative", "text/plain"),
        *("multipart/related", "text/html", "image/png", "application/pdf"),
    ]
    *_, image, pdf = message.walk()
    assert image["Content-ID"] == "<l@x>"
    assert (pdf.get_filename(), pdf.get_content()) == (name, b"\x00%PDF\n")


@pytest.mark.parametrize(
    ("claimed", "data", "carried"),
    [
        ("Application/PDF; x=1", b"", "application/pdf"),
        ("text/plain\r\nBcc: a@example.org", b"", "application/octet-stream"),
        ("multipart/mixed", b"", "application/octet-stream"),
        ("message/rfc822", b"Subject: a\r\n\r\nb\r\n", "message/rfc822"),
        ("message/rfc822", b"Subject: a\r\n\r\nb\n.\nc", "application/octet-stream"),
    ],
)
def test_a_file_travels_under_a_type_that_keeps_its_bytes(claimed, data, carried):
    assert carried_type(claimed, data) == carried
