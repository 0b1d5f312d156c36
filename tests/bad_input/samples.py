"""Sound inputs, for `mangling` to start from."""

import json

from tests.outbox.integrations.calendars.samples import event, ics, meeting

ADDRESSES = [
    "kim@example.org",
    '"Berg, Anna" <anna@example.org>; Jörg (Büro) <jörg@bücher.example>',
    "Team: a@example.org, b+c@example.org;",
    "mailto:lee@example.org",
    "=?utf-8?q?J=C3=B6rg?= <j@example.org>",
]
TIMES = ["2027-03-02", "2027-03-02T10:00", "2027-03-28T02:30:00+01:00", "Tue, 2 March 2027 at 3:30 pm", "02.03.2027 9h"]
TIMES += ["tomorrow 10:00", "20270302T100000Z", "9999-12-31T23:59:59-12:00", "0001-01-01T00:00+14:00", "2200-12-31"]
CLOCKS = ["09:00", "5 pm", "24:00"]
ZONES = ["Europe/Berlin", "new york", "UTC+2", "W. Europe Standard Time", "Pacific/Kiritimati"]
RECURRENCES = [
    "RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,WE;COUNT=10;WKST=SU",
    "FREQ=MONTHLY;BYDAY=1TU,-1FR;BYSETPOS=1;UNTIL=20280101T000000Z",
    "FREQ=YEARLY;BYMONTH=3;BYMONTHDAY=2;BYYEARDAY=61;BYWEEKNO=9",
    "every 2 weeks on Tuesday until 2027-06-30",
    "monthly on the first Tuesday 12 times",
]
REMINDERS = ["15 minutes before", "1h 30m", "-PT15M", "2 days", "10"]
URLS = ["https://mcp.example.org/mcp?key=1#top", "http://user:word@bücher.example:8080/a%20b", "https://[2001:db8::1]/"]
QUERIES = ['example "two words" -not OR a*', "from:anna subject:(a b) NEAR/2", "Größe 漢字 kim@example.org 100%"]
FOLDERS = ["INBOX", "all", "archive", "Entwürfe", "Projects/2027/Q1 & Q2"]
MARKDOWN = (
    "# Plan\n\n> *a* **b** `c` [d](https://example.org/1 'e') ![f](cid:g)\n\n1. h\n   - i\n\n| j | k |\n|---|---|\n"
)
SECRETS = "See https://exämple.org/?q=aGVsbG8gd29ybGQ%3D, code 123456, DE89 3704 0044 0532 0130 00, kim@example.org"
HTML = (
    "<html><head><meta charset=latin1><style>@media screen {.a, p > b {display:none; font-size:0.1em}}</style></head>"
    '<body bgcolor="#fff"><p class=a style="color:rgb(255,255,255);opacity:0.5;left:-9999px;height:1%">Hi</p>'
    '<ol start=3><li value=7>a&nbsp;&#228;<li><a href="https://example.org:1/b">c</a></ol><img src="cid:g" alt=d>'
    "<table><tr><td colspan=2>e<td><font color=white>f</font></table><blockquote><pre> g\n</pre></blockquote><br>"
)
WORDS = [*ADDRESSES[:2], *TIMES[:2], *URLS[:1], *QUERIES, MARKDOWN, SECRETS, '["a", {"b": 1}]']

MAILS = [
    text.replace("\n", "\r\n")
    for text in (
        f"From: {ADDRESSES[1]}\nTo: {ADDRESSES[2]}\nReply-To: {ADDRESSES[4]}\nDate: Tue, 2 Mar 2027 10:00:00 +0100\n"
        "Subject: Re: =?iso-8859-1?b?R3L832U=?=\n =?utf-8?q?a_b?=\nMessage-ID: <1@example.org>\n"
        "References: <2@example.org> <3@example.org>\nContent-Type: text/plain; charset=utf-8; format=flowed\n"
        f"Content-Transfer-Encoding: quoted-printable\n\nGr=C3=BC=\n=C3=9Fe \n{SECRETS}\n\n"
        "On 1 March, Kim wrote:\n> a\n-- \nb",
        f"From: {ADDRESSES[0]}\nSubject: Files\nContent-Type: multipart/mixed; boundary=a\n\n--a\n"
        'Content-Type: multipart/alternative; boundary="b"\n\n--b\nContent-Type: text/plain; charset=utf-16\n\nHi\n'
        f"--b\nContent-Type: text/html\n\n{HTML}\n--b--\n--a\nContent-Type: text/csv; charset=windows-1252\n"
        "Content-Disposition: attachment; filename*0*=utf-8'de'Gr%C3%B6; filename*1=sse.csv\n"
        "Content-ID: <g>\nContent-Transfer-Encoding: base64\n\nYTtiCjE7Mgo=\n--a\nContent-Type: message/rfc822\n\n"
        "Subject: Inner\nDate: 2 Mar 27 10:00 EST\n\nText\n--a--\n",
    )
]

OWN_ZONE = (
    "BEGIN:VTIMEZONE\r\nTZID:Own\r\nBEGIN:STANDARD\r\nDTSTART:16011028T030000\r\nTZOFFSETFROM:+0200\r\n"
    "TZOFFSETTO:+0100\r\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\n"
)
ALARM = "BEGIN:VALARM\r\nACTION:DISPLAY\r\nTRIGGER;RELATED=END:-PT15M\r\nEND:VALARM"
CALENDARS = [
    ics("METHOD:REQUEST\r\n", meeting("robin@example.test", RECURRENCES[0], "SEQUENCE:1", "LOCATION:a\\, b\\n", ALARM)),
    ics(
        "METHOD:REQUEST\r\n" + OWN_ZONE,
        event(
            "DTSTART;TZID=Own:20270302T100000", "DURATION:P1DT2H", f"RRULE:{RECURRENCES[1]}", "EXDATE:20270406T080000Z"
        ),
        event("RECURRENCE-ID;RANGE=THISANDFUTURE:20270504T080000Z", "DTSTART:20270505T080000Z", "STATUS:TENTATIVE"),
    ),
    ics(event("DTSTART;VALUE=DATE:20270302", "DTEND;VALUE=DATE:20270304", f"RRULE:{RECURRENCES[2]}", "RDATE:20270310")),
    ics(
        event(
            "DTSTART:20270302T100000", "RRULE:FREQ=HOURLY;BYHOUR=10;COUNT=3", "RDATE;VALUE=PERIOD:20270309T100000Z/PT1H"
        )
    ),
]

TOOL_SCHEMA = json.loads("""{
    "$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "required": ["title"],
    "properties": {
        "title": {"type": "string", "title": "Title", "description": "One line", "pattern": "^(a+)+$", "maxLength": 9},
        "size": {"anyOf": [{"type": ["number", "null"], "multipleOf": 0.5}, {"$ref": "#/definitions/tags"}]},
        "tags": {"$ref": "#/definitions/tags"}, "colour": {"enum": ["red", 1]}, "pinned": {"type": "boolean"}
    },
    "patternProperties": {"^x-": {"$ref": "#"}}, "additionalProperties": false,
    "definitions": {"tags": {"type": "array", "uniqueItems": true, "items": {"type": "string"}}}
}""")
TOOL_ARGUMENTS = {"title": "aaa", "size": 1.5, "tags": ["a", "b"], "colour": "red", "x-more": {"title": "a"}}

# By a part of an argument's name.
TYPED = {
    "^(to|cc|bcc|from|attendees|sender)$|recipient": ADDRESSES,
    "^(start|end|date|since|before|until)$|At$": TIMES,
    "^day": CLOCKS,
    "^raw$": MAILS,
    "timeZone": ZONES,
    "recurrence": RECURRENCES,
    "reminders": REMINDERS,
    "(?i)url": URLS,
    "query|Contains": QUERIES,
    "(?i)mailbox|folder": FOLDERS,
    "^type$": ['text/plain; charset="utf-8"', "message/rfc822", "image/png"],
    "Base64": ["aGVsbG8=", "data:text/plain;base64,aGVs\nbG8"],
    "^(name|header|subject|summary)$": ["Größe 1.txt", "X-Api-Key"],
}
