"""Large mailboxes, answers while the index is incomplete, and servers with quirks or faults."""

import os
import random
import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from outbox.integrations.mail.index import tasks
from outbox.integrations.mail.index.models import AccountIndex, Email, Message
from outbox.integrations.mail.index.reading import ahead, freshness
from outbox.integrations.mail.index.sync import background, filling, listing
from tests.lab.faults import ALWAYS
from tests.outbox.integrations.mail.index.mailbox import START, mail


@pytest.fixture
def unindexed(proxied, monkeypatch):
    """More mail than a read fetches by itself, and no worker."""
    monkeypatch.setattr(freshness, "FETCHED_OUTRIGHT", 2)
    monkeypatch.setattr(ahead, "CANDIDATES", 3)
    question = mail("question", "会议 und Grüße")
    proxied.receive(question, mail("odd", 'a "quoted" {5} (word)', sender="Tom <tom@example.org>"))
    proxied.receive(*(mail(f"n{number}") for number in range(12)), mail("answer", answering=question))
    return proxied


def searches(proxy):
    return [command for command in proxy.commands if "SEARCH" in command and "TEXT" in command]


def test_lists_are_right_before_the_worker_has_begun(unindexed):
    pages = list(unindexed.pages("list_emails", limit=4))
    assert [item["subject"] for page in pages for item in page["items"]][-4:] == ["n1", "n0", "odd", "question"]
    assert [(page["totalCount"], page.get("partial")) for page in pages] == [(15, None)] * 4


@pytest.mark.parametrize(
    ("filters", "subject"),
    [
        ({"query": "会议"}, "question"),
        ({"query": "Grüße und"}, "question"),
        ({"query": '{5} (word) "a"'}, "odd"),
        ({"fromContains": "tom@", "toContains": "robin"}, "odd"),
    ],
)
def test_the_server_searches_what_is_not_indexed_yet(unindexed, filters, subject):
    listed = unindexed.list(**filters)
    assert ([item["subject"] for item in listed["items"]], listed["partial"]) == ([subject], True)
    unindexed.sync()
    assert "partial" not in unindexed.list(**filters)


def test_a_charset_is_declared_only_for_words_that_need_one(unindexed, imap_proxy):
    unindexed.list(query="und")
    unindexed.list(query="Grüße")
    plain, other = searches(imap_proxy)
    assert "CHARSET" not in plain
    assert "CHARSET UTF-8 TEXT {" in other


def test_a_refused_charset_leaves_a_partial_answer_and_no_error(unindexed, imap_proxy):
    imap_proxy.refuse("UID SEARCH CHARSET", "NO [BADCHARSET (US-ASCII)] Unsupported", times=ALWAYS)
    assert unindexed.list(query="会议")["partial"]
    unindexed.sync()
    assert unindexed.subjects(query="会议") == ["question"]


def test_threads_and_contacts_reach_into_what_is_not_indexed_yet(unindexed):
    thread = unindexed.agent.call("get_thread", emailId=unindexed.list(limit=1)["items"][0]["id"])
    assert ([item["subject"] for item in thread["items"]], thread["partial"]) == (["question", "answer"], True)
    assert unindexed.agent.call("find_contacts", query="tom")["items"][0]["address"] == "tom@example.org"


def test_a_large_mailbox_is_ordered_by_arrival_in_few_commands(connect, make_imap, make_imap_proxy, monkeypatch):
    server = make_imap(hide=["SORT"])
    server.fill(12_000)
    shuffled = random.Random(1).sample(sorted(server.maildir.glob("cur/*")), 12_000)
    for minutes, file in enumerate(shuffled):
        moment = (START - timedelta(minutes=minutes)).timestamp()
        os.utime(file, (moment, moment))
    monkeypatch.setattr(freshness, "SECONDS", 120)
    proxy = make_imap_proxy(server)
    listed = connect(server, proxy.url).list()
    assert [
        item["subject"].encode() in file.read_bytes() for item, file in zip(listed["items"], shuffled, strict=False)
    ] == [True] * 20
    assert (listed["totalCount"], listed.get("partial")) == (12_000, None)
    assert len(proxy.commands) < 25


def test_a_list_that_runs_out_of_time_says_so(box, monkeypatch):
    box.server.fill(30)
    monkeypatch.setattr(listing, "LISTED_AT_ONCE", 10)
    monkeypatch.setattr(freshness, "SECONDS", 0)
    assert [(page["totalCount"], page.get("partial")) for page in (box.list(), box.list(), box.list())] == [
        (10, True),
        (20, True),
        (30, None),
    ]


def test_the_sync_goes_newest_first_shows_its_progress_and_resumes_after_a_crash(box, owner, monkeypatch):
    box.server.fill(260)
    progress = f"/connections/mail/{box.account.id}/progress"
    assert "about to start" in owner.browser().get(progress).text
    AccountIndex.objects.create(id=box.account.id)
    fill = filling.fill

    def crash_at_the_second_batch(*arguments):
        if Message.objects.exists():
            raise SystemExit
        fill(*arguments)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(filling, "fill", crash_at_the_second_batch)
        background.work_on(box.account.id)
    assert min(int(subject.rpartition("ref")[2]) for subject in Message.objects.values_list("subject", flat=True)) == 60
    assert "200 of 260 emails" in owner.browser().get(progress).text

    AccountIndex.objects.update(due_at=timezone.now(), leased_until=timezone.now() + timedelta(seconds=30))
    assert not background.work_on(box.account.id)
    assert Message.objects.count() == 200
    AccountIndex.objects.update(leased_until=timezone.now())
    tasks.sync_account(str(box.account.id))
    assert Message.objects.count() == Email.objects.count() == 260
    assert "Up to date" in owner.browser().get(progress).text


def test_every_account_is_queued_for_the_worker(box, queued, teammate):
    tasks.sync_due_accounts()
    assert (tasks.sync_account.name, [str(box.account.id)]) in queued
    assert teammate.browser().get(f"/connections/mail/{box.account.id}/progress").status_code != 200


def test_a_dropped_connection_is_replaced_unnoticed(proxied, imap_proxy):
    proxied.receive(mail("one"))
    proxied.list()
    imap_proxy.cut()
    proxied.receive(mail("two"))
    imap_proxy.drop(r"UID FETCH .*BODY.PEEK\[\]")
    listed = proxied.list()
    assert (listed["totalCount"], len(listed["items"]), listed.get("stale")) == (2, 2, None)


def test_with_the_server_down_the_index_answers_and_says_stale(proxied, imap_proxy, owner):
    imap_proxy.drop("LOGIN", times=1)
    assert proxied.agent.refused("list_emails")["code"] == "connection_failed"
    proxied.receive(mail("kept"))
    email_id = proxied.id_of("kept")
    imap_proxy.cut()
    imap_proxy.drop("LOGIN", times=ALWAYS)
    for answer in (proxied.list(query="kept"), proxied.agent.call("get_thread", emailId=email_id)):
        assert (answer["items"][0]["subject"], answer["stale"]) == ("kept", True)
    proxied.sync()
    assert not background.due().exists()
    assert "Next try" in owner.browser().get(f"/connections/mail/{proxied.account.id}/progress").text


def test_an_account_that_hangs_holds_up_no_other(
    transactional_db, proxied, imap_proxy, connect, make_imap, monkeypatch
):
    healthy = connect(make_imap())
    proxied.receive(mail("from the slow one"))
    healthy.receive(mail("old"), mail("new"))
    monkeypatch.setattr(freshness, "SECONDS", 60)
    assert healthy.list()["totalCount"] == 3
    released = threading.Event()
    imap_proxy.before("NOOP", lambda *_: released.wait(60))
    monkeypatch.setattr(freshness, "SECONDS", 2)
    assert healthy.list()["stale"]
    monkeypatch.setattr(freshness, "SECONDS", 60)
    healthy.receive(mail("newest"))
    listed = healthy.list()
    assert (listed["totalCount"], proxied.server.address in listed["hint"]) == (4, True)
    assert "stale" not in healthy.list(accountId=str(healthy.account.id))
    released.set()
    freshness._overdue[proxied.account.id].result()


def test_a_message_that_the_server_withholds_is_listed_and_asked_for_again(proxied, imap_proxy):
    proxied.receive(mail("withheld", "At last."), mail("sound"))
    imap_proxy.refuse(r"UID FETCH 1(:2)? .*BODY.PEEK\[\]", "NO Some messages could not be fetched", times=2)
    proxied.sync()
    sound, withheld = proxied.list()["items"]
    assert (sound["snippet"], withheld["subject"]) == ("Some text.", "withheld")
    assert "could not be read" in withheld["snippet"]
    AccountIndex.objects.update(scanned_at=START)
    proxied.sync()
    assert proxied.agent.call("get_email", emailId=withheld["id"])["text"] == "At last."


@pytest.mark.parametrize("separator", ["/", "."])
@pytest.mark.parametrize("special_use", [True, False])
def test_folder_names_are_unicode_in_and_out(connect, make_imap, separator, special_use):
    uses = {"Entwürfe": "Drafts", "Gelöschte Elemente": "Trash"}
    box = connect(make_imap(separator=separator, folders=uses if special_use else dict.fromkeys(uses)))
    names = ["R&D", 'say "hi"', "2026", f"Kunden{separator}会议"]
    with box.server.client() as client:
        for name in names:
            client.create_folder(name)
    for name in [*uses, *names]:
        box.receive(mail(name), folder=name)
    listed = [item for page in box.pages("list_mailboxes", limit=3) for item in page["items"]]
    assert {item["name"]: (item.get("role"), item["total"], item["unread"]) for item in listed} == {
        "INBOX": ("inbox", 0, 0),
        "Entwürfe": ("drafts", 1, 1),
        "Gelöschte Elemente": ("trash", 1, 1),
    } | dict.fromkeys(names, (None, 1, 1))
    assert [box.subjects(mailbox=name) for name in names] == [[name] for name in names]
    assert box.subjects(mailbox="Kunden/会议") == names[-1:]
    assert box.subjects(mailbox="entwu\u0308rfe") == ["Entwürfe"]


def test_a_refused_folder_is_never_taken_for_an_empty_one(proxied, imap_proxy):
    proxied.receive(mail("there"))
    imap_proxy.refuse("EXAMINE", "NO SELECT Unsafe Login", times=ALWAYS)
    listed = proxied.list()
    assert listed["stale"] and listed["partial"]
    words = [command.split()[0] for command in imap_proxy.commands]
    assert words.index("LOGIN") < words.index("ID") < words.index("EXAMINE")


def test_the_uid_may_come_after_the_message(proxied, imap_proxy):
    proxied.receive(mail("last"))
    imap_proxy.rewrite(rb"\(UID 1 ((?:RFC822.SIZE \d+ )?BODY\[\w*\] \{)", rb"(\1")
    imap_proxy.rewrite(rb"^\)\r\n", b" UID 1)\r\n")
    imap_proxy.rewrite(rb"\(UID 1 (FLAGS .*\")\)", rb"(\1 UID 1)")
    assert proxied.agent.call("get_email", emailId=proxied.id_of("last"))["text"] == "Some text."
    assert not any("RFC822)" in command or "RFC822 " in command for command in imap_proxy.commands)
