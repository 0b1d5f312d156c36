"""What other mail programs do on the server shows in the next list."""

import random
from datetime import timedelta

import pytest

from outbox.integrations.mail.index import changes, lookup
from outbox.integrations.mail.index.models import AccountIndex, Message
from tests.outbox.integrations.mail.index.mailbox import NO_CONDSTORE, START, mail

SEEN, FLAGGED = rb"\Seen", rb"\Flagged"


def test_new_mail_flags_and_deletions_show_at_once(any_box):
    any_box.receive(mail("one"), mail("two"))
    assert any_box.subjects() == ["two", "one"]
    any_box.receive(mail("three"))
    with any_box.server.client("INBOX") as client:
        one, two, _three = client.search()
        client.add_flags(one, [SEEN, FLAGGED])
        client.delete_messages(two)
        assert any_box.subjects() == ["three", "one"]
        client.expunge()
    listed = any_box.list()
    assert [(item["subject"], item["unread"], item["flagged"]) for item in listed["items"]] == [
        ("three", True, False),
        ("one", False, True),
    ]
    assert listed["totalCount"] == 2
    assert not {"stale", "partial"} & set(listed)
    assert not Message.objects.filter(subject="two").exists()


def test_reading_marks_nothing_as_read(any_box):
    any_box.receive(mail("small", files=[("a.txt", "text/plain", b"a")]))
    any_box.receive(mail("large", files=[("a.txt", "text/plain", b"a" * 200_000)]))
    any_box.sync()
    for item in any_box.list()["items"]:
        any_box.agent.call("get_thread", emailId=item["id"])
        assert any_box.agent.call("get_email", emailId=item["id"])["text"] == "Some text."
        assert any_box.agent.call("get_attachment", emailId=item["id"], attachmentId="2")["text"].startswith("a")
    assert any_box.server.flags() == [set(), set()]


def test_an_id_survives_a_move_by_another_program(box):
    box.receive(mail("moved"))
    email_id = box.id_of("moved")
    with box.server.client("INBOX") as client:
        client.move(client.search(), "Archiv")
    assert box.subjects() == []
    assert box.agent.call("get_email", emailId=email_id)["mailbox"] == "Archiv"


@pytest.mark.parametrize("sync_is_quicker", [False, True])
@pytest.mark.parametrize("new_uid_is_known", [True, False])
def test_an_id_survives_our_own_move(box, sync_is_quicker, new_uid_is_known):
    box.receive(mail("moved"))
    email_id = box.id_of("moved")
    emails = lookup.resolve([box.account], [email_id])
    with box.server.client("INBOX") as client:
        client.move(client.search(), "Archiv")
        validity = client.select_folder("Archiv")[b"UIDVALIDITY"]
    if sync_is_quicker:
        box.sync()
    changes.record_move(emails, "Archiv", *((validity, {1: 1}) if new_uid_is_known else (None, {})))
    assert box.agent.call("get_email", emailId=email_id)["mailbox"] == "Archiv"
    assert [item["id"] for item in box.list(mailbox="all")["items"]] == [email_id]


def test_our_own_flags_and_drafts_are_known_without_a_list(box):
    box.receive(mail("flagged"))
    email_id = box.id_of("flagged")
    changes.record_flags(lookup.resolve([box.account], [email_id]), flagged=True)
    assert box.agent.call("get_email", emailId=email_id)["flagged"]
    box.receive(mail("mine", message_id="<mine@example.org>"), mail("other"), folder="Entwürfe")
    draft_id = changes.record_append(box.account, "Entwürfe", message_id="<mine@example.org>")
    assert box.agent.call("get_email", emailId=draft_id)["subject"] == "mine"
    assert lookup.by_message_id(box.account, "<mine@example.org>").public_id == draft_id


def test_a_renamed_folder_is_followed_and_its_emails_keep_their_ids(any_box):
    with any_box.server.client() as client:
        client.create_folder("Old")
        any_box.receive(mail("kept"), folder="Old")
        before = any_box.list(mailbox="Old")["items"][0]["id"]
        client.rename_folder("Old", "New")
    assert any_box.agent.refused("list_emails", mailbox="Old")["code"] == "not_found"
    assert [item["id"] for item in any_box.list(mailbox="New")["items"]] == [before]


def test_after_a_change_of_uidvalidity_an_old_id_names_no_other_mail(box):
    with box.server.client() as client:
        client.create_folder("Work")
        box.receive(mail("old", files=[("a.txt", "text/plain", b"old")]), folder="Work")
        old_id = box.id_of("old")
        client.delete_folder("Work")
        client.create_folder("Work")
    box.receive(mail("new", files=[("a.txt", "text/plain", b"new")]), folder="Work")
    assert box.agent.refused("get_attachment", emailId=old_id, attachmentId="2")["code"] == "not_found"
    assert box.subjects(mailbox="Work") == ["new"]
    assert box.agent.refused("get_email", emailId=old_id)["code"] == "not_found"


def test_another_user_on_the_same_account_starts_afresh(box, make_imap):
    box.receive(mail("first user"))
    assert box.subjects() == ["first user"]
    other = make_imap()
    other.append(mail("second user"))
    box.account.username = other.address
    box.account.save()
    assert box.subjects(mailbox="all") == ["second user"]


def test_without_condstore_the_regular_scan_finds_flags_in_other_folders(connect, make_imap):
    box = connect(make_imap(hide=NO_CONDSTORE))
    box.receive(mail("a"), mail("b"))
    box.receive(mail("archived"), folder="Archiv")
    box.sync()
    email_id = box.id_of("archived")
    with box.server.client("Archiv") as client:
        client.add_flags(client.search(), [FLAGGED])
    AccountIndex.objects.update(scanned_at=START)
    box.sync()
    assert box.agent.call("get_email", emailId=email_id)["flagged"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("list_emails", {}), ("list_emails", {"mailbox": "all", "query": "text"}), ("list_mailboxes", {})],
)
def test_when_nothing_changed_a_list_costs_one_round_trip(proxied, imap_proxy, tool, arguments):
    proxied.receive(mail())
    proxied.agent.call(tool, **arguments)
    imap_proxy.reset_counts()
    proxied.agent.call(tool, **arguments)
    assert imap_proxy.round_trips == 1


def test_an_email_is_read_without_the_server(proxied, imap_proxy):
    proxied.receive(mail("kept"))
    email_id = proxied.id_of("kept")
    imap_proxy.reset_counts()
    assert proxied.agent.call("get_email", emailId=email_id)["text"] == "Some text."
    assert imap_proxy.commands == []


class OtherProgram:
    """Changes a mailbox at random."""

    def __init__(self, client, seed):
        self.client, self.random, self.made = client, random.Random(seed), 0
        self.own = []

    def folders(self):
        return ["INBOX", *self.own]

    def step(self):
        changes = [self.append] * 4 + [self.flag] * 3 + [self.delete, self.move, self.copy] * 2
        self.random.choice([*changes, self.create, self.rename, self.recreate])()

    def name(self):
        self.made += 1
        return f"n{self.made}"

    def append(self):
        arrived = START + timedelta(hours=self.random.randrange(20))
        flags = self.random.choice([[], [SEEN], [FLAGGED]])
        self.client.append(self.random.choice(self.folders()), mail(self.name()).as_bytes(), flags, arrived)

    def some(self):
        self.selected = self.random.choice(self.folders())
        self.client.select_folder(self.selected)
        uids = self.client.search()
        return self.random.sample(uids, min(len(uids), self.random.randint(1, 2)))

    def flag(self):
        if uids := self.some():
            self.random.choice([self.client.add_flags, self.client.remove_flags])(
                uids, [self.random.choice([SEEN, FLAGGED])]
            )

    def delete(self):
        if uids := self.some():
            self.client.delete_messages(uids)
            if self.random.random() < 0.8:
                self.client.expunge()

    def copy(self, then_delete=False):
        if (uids := self.some()) and (others := [name for name in self.folders() if name != self.selected]):
            self.client.copy(uids, self.random.choice(others))
            if then_delete:
                self.client.delete_messages(uids)
                self.client.expunge()

    def move(self):
        self.copy(then_delete=True)

    def create(self, name=None):
        self.own.append(name or self.name())
        self.client.create_folder(self.own[-1])

    def take_own(self):
        self.client.select_folder("INBOX")
        return self.own.pop(self.random.randrange(len(self.own)))

    def rename(self):
        if self.own:
            old = self.take_own()
            self.own.append(self.name())
            self.client.rename_folder(old, self.own[-1])

    def recreate(self):
        if self.own:
            self.client.delete_folder(name := self.take_own())
            self.create(name)
            self.client.append(name, mail(self.name()).as_bytes(), [], START)

    def expunge_everywhere(self):
        for folder in self.folders():
            self.client.select_folder(folder)
            self.client.expunge()

    def truth(self, folder):
        self.client.select_folder(folder, readonly=True)
        fetched = self.client.fetch(self.client.search("UNDELETED"), ["ENVELOPE", "FLAGS", "INTERNALDATE"])
        newest_first = sorted(fetched.items(), key=lambda item: (item[1][b"INTERNALDATE"], item[0]), reverse=True)
        return [
            (folder, data[b"ENVELOPE"].subject.decode(), SEEN not in data[b"FLAGS"], FLAGGED in data[b"FLAGS"])
            for _uid, data in newest_first
        ]


def ours(box, mailbox):
    pages = list(box.pages("list_emails", mailbox=mailbox, limit=15))
    items = [item for page in pages for item in page["items"]]
    assert {page["totalCount"] for page in pages} == {len(items)}
    assert not any({"stale", "partial"} & set(page) for page in pages)
    return [(item["mailbox"], item["subject"], item["unread"], item["flagged"]) for item in items]


@pytest.mark.parametrize("seed", [1, 2])
def test_our_lists_always_equal_the_servers(any_box, settings, seed):
    settings.RATE_LIMIT = 10_000
    with any_box.server.client() as client:
        other = OtherProgram(client, seed)
        other.create()
        for _round in range(20):
            for _change in range(other.random.randint(1, 4)):
                other.step()
            if other.random.random() < 0.2:
                any_box.sync()
            if other.random.random() < 0.3:
                other.expunge_everywhere()  # without CONDSTORE, a mere flag may lag in a list of all folders
                everything = [row[:2] for folder in other.folders() for row in other.truth(folder)]
                assert sorted(row[:2] for row in ours(any_box, "all")) == sorted(everything)
            for folder in other.random.sample(other.folders(), min(2, len(other.folders()))):
                assert ours(any_box, folder) == other.truth(folder)
        counts = {each["name"]: each["total"] for each in any_box.agent.call("list_mailboxes")["items"]}
        assert [counts[name] for name in other.folders()] == [len(other.truth(name)) for name in other.folders()]
