import re

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.outbox.integrations.mail.index.mailbox import mail


@pytest.fixture
def filled(box):
    box.receive(
        mail("Grüße aus Köln", "Die Straße ist gesperrt.", sender="Jörg Müller <joerg@example.de>"),
        mail("Café", "The quarterly report is late, 100% my fault.", cc="Søren Łukasz <sl@example.dk>"),
        mail("明天的会议", "请准时参加项目会议。"),
        mail("お知らせ", "来週のミーティングは東京で行います。"),
        mail("Scan", "Report: quarterly.", files=[("Rechnung_März.pdf", "application/pdf", b"%PDF")]),
        mail("Long", "the filler " * 10_000 + "the very end"),
    )
    return box


def test_words_and_phrases_are_found_whatever_their_case_and_accents(filled):
    expected = {
        "GRUSSE koln": ["Grüße aus Köln"],
        "strasse": ["Grüße aus Köln"],
        "muller": ["Grüße aus Köln"],
        "joerg@example.de": ["Grüße aus Köln"],
        "cafe\u0301": ["Café"],
        "soren lukasz": ["Café"],
        "quarterly report": ["Scan", "Café"],
        '"quarterly report"': ["Café"],
        "“quarterly report”": ["Café"],
        '"quarterly report': ["Café"],
        '"cafe anna"': [],
        "会议": ["明天的会议"],
        "议会": [],
        "東京 ミーティング": ["お知らせ"],
        "ﾐｰﾃｨﾝｸﾞ": ["お知らせ"],
        "rechnung marz": ["Scan"],
        '"the very end"': ["Long"],
        "quarter": [],
        "quarterly zeppelin": [],
        "***": [],
    }
    assert {query: filled.subjects(query=query) for query in expected} == expected


def test_contains_filters_match_substrings_literally(filled):
    assert filled.subjects(subjectContains="USSE AUS") == ["Grüße aus Köln"]
    assert filled.subjects(subjectContains="的会") == ["明天的会议"]
    assert filled.subjects(fromContains="üll") == filled.subjects(fromContains="@example.de") == ["Grüße aus Köln"]
    assert filled.subjects(toContains="oren") == ["Café"]
    assert filled.subjects(subjectContains="%") == filled.subjects(subjectContains="_") == []
    assert filled.subjects(hasAttachment=True) == ["Scan"]
    assert filled.list(hasAttachment=False, limit=2)["totalCount"] == 5


def test_no_query_is_a_syntax_error(filled, settings):
    settings.RATE_LIMIT = 10_000
    syntax = st.sampled_from([*"\"'()*:^-+&|!<>{}\\%_ ¶", "NEAR", "AND", "OR", "NOT", "tokens:", "report", "会"])

    @hypothesis_settings(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(st.lists(syntax | st.characters(codec="utf-8", exclude_characters="\x00")).map("".join))
    def search(text):
        for argument in ("query", "subjectContains"):
            assert filled.list(**{argument: text})["totalCount"] in range(7)

    search()


def test_a_query_with_operators_is_told_that_there_are_none(filled):
    assert "no operators" in filled.list(query="from:anna")["hint"]


def test_dates_are_read_in_the_persons_time_zone(box):
    box.server.append(mail("late"), date=box.clock.replace(hour=23, minute=30))  # the next day in Berlin
    box.receive(mail("morning"))
    assert box.subjects(since="2026-03-03") == ["late"]
    assert box.subjects(before="2026-03-03") == box.subjects(before="2026-03-02T23:30Z") == ["morning"]
    assert box.list(since="")["items"][1]["date"] == "2026-03-02T10:01:00+01:00"
    for wrong in ({"since": "03/02/2026"}, {"since": 2026}, {"since": "2026-03-03", "before": "2026-03-02"}):
        assert "since" in box.agent.refused("list_emails", **wrong)["message"]


def test_mailbox_takes_a_name_a_role_or_all(box):
    box.receive(mail("received"))
    box.receive(mail("sent"), folder="Gesendet")
    assert box.subjects() == box.subjects(mailbox="Inbox") == ["received"]
    assert box.subjects(mailbox="sent") == box.subjects(mailbox="gesendet") == ["sent"]
    assert box.subjects(mailbox="ALL") == ["sent", "received"]
    refusal = box.agent.refused("list_emails", mailbox="Nowhere")
    assert refusal["code"] == "not_found"
    assert "Gesendet" in refusal["hint"]


def test_order_is_by_arrival_and_not_by_uid_or_the_senders_date(box):
    box.server.append(mail("newest"), date=box.clock.replace(day=9))
    box.server.append(mail("oldest", date="Tue, 1 Jan 2030 00:00:00 +0000"), date=box.clock)
    newest, oldest = box.list()["items"]
    assert (newest["subject"], oldest["subject"]) == ("newest", "oldest")
    assert (oldest["date"][:4], oldest["arrivedAt"][:4]) == ("2030", "2026")


@pytest.mark.parametrize("filters", [{}, {"query": "text"}, {"subjectContains": "n"}, {"byThread": True}])
def test_cursors_hold_while_mail_comes_and_goes(box, filters):
    box.server.append(*(mail(f"n{number}") for number in range(7)), date=box.clock)
    pages = box.pages("list_emails", limit=3, **filters)
    first = next(pages)
    assert first["totalCount"] == 7
    box.receive(mail("new"))
    with box.server.client("INBOX") as client:
        client.delete_messages([5])
        client.expunge()
    subjects = [item["subject"] for page in (first, *pages) for item in page["items"]]
    assert subjects == [f"n{number}" for number in reversed(range(7))]


def test_awaiting_reply_is_worked_out_from_threads(box):
    me = box.server.address
    answered, reopened, asked = mail("answered"), mail("reopened"), mail("asked", sender=me)
    box.receive(answered, reopened, mail("open"), mail("news", list_unsubscribe="<https://example.org/leave>"))
    box.receive(mail("answered elsewhere"), flags=[rb"\Answered"])
    mine = mail("Re: reopened", sender=me, answering=reopened)
    box.receive(asked, mail("Re: answered", sender=me, answering=answered), mine, folder="Gesendet")
    again = mail("Re: Re: reopened", answering=mine)
    box.receive(again)
    box.receive(mail("unsent", sender=me, answering=again), folder="Entwürfe")
    assert box.subjects(awaitingReply="me") == ["Re: Re: reopened", "open"]
    assert box.subjects(awaitingReply="Them") == ["Re: answered", "asked"]
    assert box.subjects(awaitingReply="them", mailbox="inbox") == ["answered"]
    assert box.list(byThread=True)["totalCount"] == 5
    assert box.subjects(byThread=True, query="reopened") == ["Re: Re: reopened"]
    box.receive(mail("Re: asked", answering=asked))
    assert box.subjects(awaitingReply="them") == ["Re: answered"]
    assert box.subjects(awaitingReply="me")[0] == "Re: asked"


def test_all_mail_doubles_nothing(labelled):
    both, archived = mail("in the inbox"), mail("archived")
    labelled.receive(both)
    labelled.receive(both, archived, folder="All Mail")
    labelled.receive(both, folder="Work")
    for filters in ({}, {"query": "text"}):
        listed = labelled.list(mailbox="all", **filters)
        assert [(item["subject"], item["mailbox"]) for item in listed["items"]] == [
            ("archived", "All Mail"),
            ("in the inbox", "INBOX"),
        ]
        assert listed["totalCount"] == 2
    assert labelled.subjects(mailbox="All Mail") == ["archived", "in the inbox"]
    assert labelled.agent.call("get_thread", emailId=labelled.id_of("in the inbox"))["totalCount"] == 1
    with labelled.server.client("INBOX") as client:
        client.delete_messages(client.search())
        client.expunge()
    assert [item["mailbox"] for item in labelled.list(mailbox="all")["items"]] == ["Work", "All Mail"]


def test_a_search_that_finds_nothing_says_where_it_looked(box):
    box.receive(mail("Offer", "Long " * 100), folder="Archiv")
    assert "mailbox all" in box.list(query="offer")["hint"]
    found = box.list(query="offer", mailbox="all")
    assert "hint" not in found
    assert found["items"][0]["snippet"].endswith("…")
    assert box.agent.call("get_email", emailId=found["items"][0]["id"]).items() >= found["items"][0].items()
    assert "Only get_thread" in box.agent.refused("get_email", emailId=found["items"][0]["threadId"])["hint"]


def test_contacts_are_ranked_by_whom_the_person_writes_to(box):
    me = box.server.address
    box.receive(
        *(mail(sender="Anna News <news@example.org>") for _ in range(3)), mail(sender="Änna Berg <berg@example.org>")
    )
    box.receive(mail(sender=me, to="Anna Forged <forged@example.org>"))
    box.receive(mail(sender=me, to="berg@example.org, tom@example.org"), folder="Gesendet")
    found = box.agent.call("find_contacts", query="anna")["items"]
    assert [(each["name"], each["address"], each["sentCount"], each["receivedCount"]) for each in found] == [
        ("Änna Berg", "berg@example.org", 1, 1),
        ("Anna News", "news@example.org", 0, 3),
    ]
    assert len(box.agent.call("find_contacts", query="Berg, Anna")["items"]) == 1
    assert sum(len(page["items"]) for page in box.pages("find_contacts", limit=2)) == 3


def test_prompts_hold_no_mail_and_name_only_tools_that_exist(box, owner):
    box.receive(mail("Confidential plan"))
    agent, email_id = owner.agent(), box.id_of("Confidential plan")
    for name, arguments in {"triage_inbox": {}, "draft_reply": {"emailId": email_id, "intent": "Agree"}}.items():
        [message] = agent.rpc("prompts/get", name=name, arguments=arguments)["result"]["messages"]
        text = message["content"]["text"]
        assert "Confidential" not in text
        assert all(value in text for value in arguments.values())
        assert set() < set(re.findall(r"\b[a-z]+_[a-z_]+", text)) <= set(agent.tools())


def test_the_reading_tools_work_on_every_kind_of_server(any_box):
    first = mail("Plan", "Shall we meet on Friday?", files=[("a.txt", "text/plain", b"Small")])
    large = [("b.txt", "text/plain", b"Large\n" * 30_000)]
    any_box.receive(first, mail("Re: Plan", html="<p>Grüße aus Köln</p>", answering=first, files=large))
    call, email_id = any_box.agent.call, any_box.id_of("Re: Plan")
    assert any_box.subjects(query="koln") == ["Re: Plan"]
    thread = call("get_thread", emailId=email_id)["items"]
    for spelling in ("threadId", "emailId"):
        assert call("get_thread", **{spelling: any_box.list()["items"][0]["threadId"]})["items"] == thread
    assert [item["text"] for item in thread] == ["Shall we meet on Friday?", "Grüße aus Köln"]
    assert [call("get_attachment", emailId=item["id"], attachmentId="2")["text"][:5] for item in thread] == [
        "Small",
        "Large",
    ]
    assert call("get_attachment", emailId=email_id, attachmentId="b.txt")["id"] == "2"
    assert [contact["receivedCount"] for contact in call("find_contacts", query="berg")["items"]] == [2]


def test_several_substrings_must_all_match_and_the_count_goes_beyond_the_page(box):
    box.receive(*(mail(f"Offer {number}") for number in range(3)), mail("Offer", sender="kim@example.org"), mail("Hi"))
    page = box.list(subjectContains="offer", fromContains="berg", limit=1)
    assert ([item["subject"] for item in page["items"]], page["totalCount"]) == (["Offer 2"], 3)
