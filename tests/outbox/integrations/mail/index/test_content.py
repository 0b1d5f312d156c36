"""What a model is given of a message."""

import json
from base64 import b64decode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ironbrain.catalog.fitting import MAX_RESULT_CHARS
from outbox.integrations.mail.index.content import parsing
from tests.outbox.integrations.mail.index.mailbox import docx, mail, pdf

PNG = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==")


def from_html(html):
    parsed = parsing.parse(mail(html=html).as_bytes())
    return parsed.text, parsed.hidden_text


def test_html_becomes_compact_text_with_its_links():
    html = """<html><head><title>Title</title><style>p {margin: 0}</style></head><body><!-- note -->
        <h1>Your   order</h1><p>Track <a href="https://example.org/t?a=1&amp;b=2">it <b>here</b></a>, or at
        <a href="https://example.org/">example.org</a>.<br>Thanks&nbsp;a lot<script>track()</script></p>
        <table><tr><td></td><td>Tea</td><td>3 €</td></tr><tr><td>Cups</td><td>9 €</td></tr></table>
        <ol><li>Open</li><li>Pour</li></ol><blockquote>Earlier<br>words</blockquote>
        <img src="https://example.org/pixel.gif"><a href="javascript:x()"><img alt="Logo"></a></body></html>"""
    assert from_html(html) == (
        "Your order\n\nTrack it here <https://example.org/t?a=1&b=2>, or at example.org.\nThanks a lot\n\n"
        "Tea | 3 €\nCups | 9 €\n1. Open\n2. Pour\n\n> Earlier\n> words\n\n[image: Logo]",
        False,
    )


@pytest.mark.parametrize(
    "hidden",
    [
        '<div style="DISPLAY : none !important; display: block"><p>secret</p></div>',
        "<span hidden>secret</span>",
        '<span style="visibility:hidden">secret</span>',
        '<span style="opacity:0">secret</span>',
        '<span style="font-size:1px">secret</span>',
        '<span style="font: 0/0 a">secret</span>',
        '<span style="color:#FFF">secret</span>',
        '<font color="white">secret</font>',
        '<span style="color:rgba(0,0,0,0)">secret</span>',
        '<table bgcolor="#102030"><tr><td style="color:rgb(16, 32, 49)">secret</td></tr></table>',
        '<div style="max-height:0;overflow:hidden">secret</div>',
        '<div style="position:absolute;left:-9999px">secret</div>',
        '<style>.a, .b { display:/**/none }</style><p class="b">secret</p>',
        '<img alt="secret" width="1">',
        "".join(chr(0xE0000 + ord(letter)) for letter in "secret"),
    ],
)
def test_hidden_text_is_left_out_and_flagged(hidden):
    assert from_html(f"<p>Shown</p>{hidden}") == ("Shown", True)


@pytest.mark.parametrize(
    "shown",
    [
        '<div style="font-size:0"><p style="font-size:14px">Shown</p></div>',
        '<div style="background:#003366"><p style="color:white">Shown</p></div>',
        '<div style="background:navy"><p style="color:white">Shown</p></div>',
        '<div style="background:url(a.png) #fff"><p style="color:white">Shown</p></div>',
        '<style>.dark {background-color: #000}</style><p class="dark" style="color:#fff">Shown</p>',
        '<style>@media (max-width: 600px) { .wide { display: none } } ??? {color:red}</style><p class="wide">Shown</p>',
        '<p>Shown</p><div style="display:none">&nbsp;&zwnj;</div>',
    ],
)
def test_text_that_a_person_sees_is_kept(shown):
    assert from_html(shown) == ("Shown", False)


@pytest.mark.parametrize(
    ("plain", "wanted"), [("Plain words. " * 20, "Plain"), ("", "Rich"), ("View it online.", "Rich")]
)
def test_of_two_alternatives_the_plain_one_is_taken_unless_it_is_a_stub(plain, wanted):
    message = mail(text=plain)
    message.add_alternative("<p>Rich words.</p>" * 30, subtype="html")
    assert parsing.parse(message.as_bytes()).text.startswith(wanted)


def test_headers_and_bodies_are_read_as_real_programs_write_them():
    parsed = parsing.parse(
        b'From: "Berg, =?iso-8859-1?Q?J=F6rg?=" <j@example.org>\nTo: undisclosed-recipients:;\n'
        b"Cc: Team: a@example.org (A), B <b@example.org>;\n"
        b"Subject: =?utf-8?B?R3LD?=\n =?utf-8?B?vMOfZQ?= \xe0 tous\nDate: never\n"
        b"Content-Type: text/plain; charset=ISO-8859-1; format=flowed\n\nOne \x93line\x94 \nwrapped.\n"
    )
    assert (parsed.subject, parsed.text, parsed.date) == ("Grüße à tous", "One “line” wrapped.", None)
    assert parsed.sender == {"name": "Berg, Jörg", "address": "j@example.org"}
    assert [person["address"] for person in parsed.cc] == ["a@example.org", "b@example.org"]


FRAGMENTS = [
    *(
        b"Content-Type: multipart/mixed; boundary=b",
        b"Content-Type: multipart/alternative; boundary=\xff",
        b"--b",
        b"--b--",
    ),
    *(b"Content-Type: text/html; charset=utf-16", b"Content-Transfer-Encoding: base64", b"\r\n", b"\r\n\r\n", b"\n"),
    *(b"Content-Disposition: attachment; filename*0*=x''%ff; filename*=", b"Subject: =?utf-8?b?\xff?=", b"From: ((<@"),
    *(b"Date: 1 Jan 0001 00:00 +2359", b"References: <\x00>", b"<a href=http:", b"<p style='font-size:.;color:#'>"),
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=8), max_size=30), st.sampled_from([b"", b"\r\n"]))
def test_any_bytes_give_text_that_both_databases_can_store(fragments, separator):
    stored = json.dumps(vars(parsing.parse(separator.join(fragments))), ensure_ascii=False, default=str)
    assert b"\\u0000" not in stored.encode()


def test_malformed_messages_break_neither_the_sync_nor_a_list(box):
    nested = b"".join(b"Content-Type: multipart/mixed; boundary=%d\r\n\r\n--%d\r\n" % (n, n) for n in range(2500))
    crowd = b"Subject: crowd\r\nTo: " + b",\r\n ".join(b"person%d@example.org" % n for n in range(2000)) + b"\r\n\r\nHi"
    box.receive(b"\xff\xfe no header", b"From: " + b"(" * 5000 + b"\r\n\r\n", nested, crowd, b"\r\n".join(FRAGMENTS))
    box.receive(mail("sound"))
    box.sync()
    items = box.list()["items"]
    assert (len(items), items[0]["subject"]) == (6, "sound")
    opened = {item["subject"]: box.agent.call("get_email", emailId=item["id"]) for item in items}
    assert len(opened["crowd"]["to"]) + opened["crowd"]["moreTo"] == 2000


@pytest.mark.parametrize("padding", [0, 200_000], ids=["fetched whole", "fetched by structure"])
def test_every_named_part_is_an_attachment(box, padding):
    email = box.open(
        b"Subject: parts\r\nContent-Type: multipart/mixed; boundary=a\r\n\r\n"
        b"--a\r\nContent-Type: multipart/related; boundary=ab\r\n\r\n"
        b'--ab\r\nContent-Type: text/html\r\n\r\n<a href="https://example.org/x">Only HTML</a><i hidden>psst</i>\r\n'
        b"--ab\r\nContent-Type: image/png\r\nContent-ID: <logo>\r\n\r\npicture\r\n--ab--\r\n"
        b"--a\r\nContent-Type: application/vnd.ms-excel\r\n"
        b'Content-Disposition: inline; filename="a;\\"b\\".xls"\r\n\r\n'
        + b"x\r\n"
        * (padding // 3)
        + b"--a\r\nContent-Type: text/plain; charset=utf-8; name*0*=utf-8''Ma%CC%88; name*1=rz.txt\r\n\r\nNotiz\r\n"
        b"--a\r\nContent-Type: message/rfc822\r\n\r\nSubject: inner\r\n\r\nEnclosed words\r\n--a--\r\n"
    )
    assert (email["text"], email["hiddenTextRemoved"]) == ("Only HTML <https://example.org/x>", True)
    assert [(each["id"], each["name"], each.get("inline")) for each in email["attachments"]] == [
        ("1.2", "part-1.2.png", True),
        ("2", 'a;"b".xls', None),
        ("3", "Ma\u0308rz.txt", None),
        ("4", "part-4.eml", None),
    ]
    assert box.subjects(query="März") == ["parts"]
    assert box.subjects(query="psst") == []
    assert box.agent.call("get_attachment", emailId=email["id"], attachmentId=3)["text"] == "Notiz"
    assert box.agent.call("get_attachment", emailId=email["id"], attachmentId=4)["text"].endswith(
        "inner\n\nEnclosed words"
    )


def test_a_huge_mail_comes_in_small_windows_that_rejoin(proxied, imap_proxy):
    lines = [f'Line {number} says "grüß 🙂" \\ and a little more' for number in range(12_000)]
    html = "".join(f'<div style="{"padding:0;" * 11}">{line}</div>\n' for line in lines)
    assert len(html) > 2_000_000
    pages = [f"Page {number} " + "word " * 400 for number in range(20)]
    email = proxied.open(mail(html=html, files=[("big.pdf", "application/pdf", pdf(*pages, padding=5_000_000))]))
    assert not any("BODY.PEEK[]" in command or "BODY.PEEK[2]" in command for command in imap_proxy.commands)

    windows = list(proxied.windows("get_email", emailId=email["id"]))
    assert "".join(window["text"] for window in windows) == "\n".join(lines)
    read = list(proxied.windows("get_attachment", emailId=email["id"], attachmentId="2"))
    assert "".join(window["text"] for window in read).split() == " ".join(pages).split()
    assert sum("BODY.PEEK[2]" in command for command in imap_proxy.commands) == 1
    assert max(len(json.dumps(each, ensure_ascii=False)) for each in windows + read) < MAX_RESULT_CHARS / 2
    assert proxied.agent.refused("get_email", emailId=email["id"], offset=10**7)["code"] == "invalid_arguments"


def test_get_emails_says_what_it_left_out(box):
    box.receive(*(mail(f"n{number}", "long line\n" * 2000) for number in range(4)))
    ids = [item["id"] for item in box.list()["items"]]
    short = box.agent.call("get_emails", emailIds=[*ids, "unknown"], maxChars=9)
    assert [(item["id"], item["text"], item["nextOffset"]) for item in short["items"]] == [
        (i, "long line", 9) for i in ids
    ]
    assert short["notFound"] == ["unknown"]
    long = box.agent.call("get_emails", emailIds=ids, maxChars=100_000)
    assert [item["id"] for item in long["items"]] + long["remainingEmailIds"] == ids


def test_attachments_are_read_as_text_where_they_have_any(box):
    word = docx(
        "<p><r><t>Dear </t></r><r><t>all</t></r><r><rPr><vanish/></rPr><t>secret</t></r></p>"
        "<tbl><tr><tc><p><r><t>Tea</t></r></p></tc><tc><p><r><t>3</t></r></p></tc></tr></tbl>"
    )
    files = {
        ("a.PDF", "application/octet-stream", pdf("First", "Second")): "First\n\nSecond",
        ("a.docx", "application/octet-stream", word): "Dear all\nTea | 3",
        ("a.csv", "text/csv", "a;ä\r\n1;2\r\n".encode("utf-16")): "a;ä\n1;2\n",
        ("a.html", "text/html", b"<p>Hi <a href='https://example.org/a'>there"): "Hi there <https://example.org/a>",
        ("a.ics", "text/calendar", b"SUMMARY:Gr\xc3\r\n \xbcn\r\n"): "SUMMARY:Grün\n",
        ("broken.pdf", "application/pdf", b"%PDF-1.4 nonsense"): None,
        ("fake.png", "image/png", b"<svg/>"): None,
        ("a.zip", "application/zip", b"PK"): None,
    }
    email = box.open(mail(files=list(files)))
    read = [
        box.agent.call("get_attachment", emailId=email["id"], attachmentId=each["id"]) for each in email["attachments"]
    ]
    assert [each.get("text") for each in read] == list(files.values())
    assert read[1]["hiddenTextRemoved"]
    assert all("downloadUrl" in each["hint"] for each in read[5:])
    assert box.agent.refused("get_attachment", emailId=email["id"], attachmentId="1")["code"] == "not_found"


def test_a_picture_comes_as_an_image(box):
    email = box.open(mail(files=[("dot.jpg", "image/jpeg", PNG)]))
    box.agent.call("get_attachment", emailId=email["id"], attachmentId="2")
    image = box.agent.response.json()["result"]["content"][1]
    assert (image["type"], image["mimeType"], b64decode(image["data"])) == ("image", "image/png", PNG)


def test_a_thread_spans_folders_without_repeated_quotes(box):
    first = mail("Plan", "Shall we meet on Friday at noon?\nAnd who brings the cake?")
    inline = "> Shall we meet on Friday\n> at noon?\nYes.\n> And who brings the cake?\nI do."
    second = mail("Re: Plan", inline, sender=box.server.address, answering=first)
    top = "Great.\n\nOn 2 March, Robin wrote:\n> Yes.\n>> And who brings the cake?\n> I do."
    third = mail("Re: Plan", top, answering=second)
    outlook = "Me too.\n\n________________________________\nVon: Anna\nBetreff: Re: Plan\n\nGreat."
    fourth = mail("AW: Plan", outlook, answering=third)
    fifth = mail("Re: Plan", "See below.\n\nTom wrote:\n> A mail that we never got.", answering=fourth)
    box.receive(first, folder="Archiv")
    box.receive(second, folder="Gesendet")
    box.receive(third, fourth, fifth, mail("Plan", "Another thread of the same name."))
    pages = list(box.pages("get_thread", emailId=box.id_of("AW: Plan"), limit=2))
    assert [(item["mailbox"], item["text"]) for page in pages for item in page["items"]] == [
        ("Archiv", "Shall we meet on Friday at noon?\nAnd who brings the cake?"),
        ("Gesendet", "> […]\nYes.\n> […]\nI do."),
        ("INBOX", "Great."),
        ("INBOX", "Me too."),
        ("INBOX", "See below.\n\nTom wrote:\n> A mail that we never got."),
    ]


def test_a_mail_that_arrives_late_joins_two_threads(box):
    first = mail("first")
    second = mail("second", answering=first)
    box.receive(first, mail("third", in_reply_to=second["Message-ID"]))
    assert len({item["threadId"] for item in box.list()["items"]}) == 2
    box.receive(second)
    assert len({item["threadId"] for item in box.list()["items"]}) == 1
