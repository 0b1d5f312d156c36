"""Mail that is made to cost time or memory. Without the limits, these tests would not end."""

import io
import re
import tracemalloc
import zipfile

import pytest

from outbox.integrations.mail.index.content import documents, mime, parsing, sandbox
from tests.outbox.integrations.mail.index.mailbox import mail, pdf

ENDLESS_HTML = "<style>x div div div div div div div div {color: red}</style>" + "<div>" * 1400


def peak_memory(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def nested(depth):
    return b"".join(b"Content-Type: multipart/mixed; boundary=%d.\r\n\r\n--%d.\r\n" % (n, n) for n in range(depth))


def zip_bomb():
    """Swells to more than the reader may hold, as 26 million elements."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as xml,
    ):
        xml.write(b"<document>")
        xml.writelines([b"<a/>" * 2**18] * 100)
    return file.getvalue()


def endless_pdf():
    """One page that takes long and shows nothing, thousands of times over."""
    return pdf(") Tj (" * 10_000, times=5000)


def attachment(box, name, media_type, data):
    email = box.open(mail(files=[(name, media_type, data)]))
    return box.agent.call("get_attachment", emailId=email["id"], attachmentId="2")


@pytest.mark.parametrize(
    "html",
    [ENDLESS_HTML, "<p><b style='" + "a:b;" * 20_000 + "'></p>" + "<p>x</p>" * 1400],
    ids=["a selector that backtracks", "a tag that is copied"],
)
def test_html_that_stalls_its_parser_is_given_up_and_the_next_mail_is_read(box, monkeypatch, html):
    monkeypatch.setattr(sandbox, "SECONDS", 0.3)
    box.receive(mail(html=html), mail(html="<p>Sound</p>"))
    snippets = [item["snippet"] for item in box.list()["items"]]
    assert snippets == ["Sound", "[This text could not be read: reading it takes too long.]"]


def test_many_slow_parts_share_one_limit(monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 0.3)
    monkeypatch.setattr(parsing, "SECONDS_PER_MESSAGE", 0.3)
    part = f"--b\r\nContent-Type: text/html\r\n\r\n{ENDLESS_HTML}\r\n"
    parsed = parsing.parse(f"Content-Type: multipart/mixed; boundary=b\r\n\r\n{part * 1000}".encode())
    assert parsed.text.count("takes too long") == 1000


def test_html_that_swells_when_parsed_is_not_cleaned_in_the_server():
    assert sandbox.is_quick_to_parse("<p>x</p>" * 1400)
    assert not sandbox.is_quick_to_parse(f"<p><a href='https://example.org/{'a' * 9000}'></p>" + "<p>x</p>" * 1400)


@pytest.mark.parametrize(("name", "make"), [("bomb.docx", zip_bomb), ("endless.pdf", endless_pdf)])
def test_a_document_that_never_ends_is_offered_as_a_download(box, monkeypatch, name, make):
    monkeypatch.setattr(sandbox, "SECONDS", 1.5)
    answer = attachment(box, name, "application/octet-stream", make())
    assert "text" not in answer
    assert re.match("Not shown, as .*(takes too long|too complex)", answer["hint"])


def test_the_reader_has_a_limit_on_its_memory():
    copies = documents.MAX_MEMORY // 2**20
    with pytest.raises(sandbox.Unreadable, match="too complex"):
        sandbox.document_text("html", b"<p><a href='%b'></p>" % (b"a" * 2**20) + b"<p>x</p>" * copies)


def test_an_attached_message_nested_a_thousand_deep_opens(box):
    answer = attachment(box, "deep.eml", "application/octet-stream", b"Subject: Deep\r\n" + nested(1000))
    assert answer["text"].startswith("Subject: Deep")


@pytest.mark.parametrize(
    "make",
    [
        lambda: nested(1000) + b"a" * 4_000_000,
        lambda: nested(20) + b"".join(b"%x:\n" % n for n in range(600_000)),
        lambda: nested(1) + b"\n--0.x" * 600_000,
        lambda: nested(1) + b"\n--0.\n" * 600_000,
    ],
    ids=["depth", "header fields", "false boundaries", "parts"],
)
def test_structure_does_not_multiply_memory(make):
    raw = make()
    root, peak = peak_memory(lambda: mime.read(raw))
    assert 0 < len(list(root.leaves())) <= mime.MAX_PARTS
    assert peak < 2 * len(raw)


def test_a_reader_that_was_ended_from_outside_costs_no_mail_its_text():
    sandbox.html_text("<p>First</p>")
    sandbox._readers.queue[-1].process.terminate()
    assert sandbox.html_text("<p>Second</p>").text == "Second"
