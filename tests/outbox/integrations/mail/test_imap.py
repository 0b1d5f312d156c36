"""Kept IMAP connections, against Dovecot behind a proxy that counts and breaks things."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from imapclient.exceptions import IMAPClientError

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import imap as kept
from outbox.integrations.mail.models import MailAccount
from tests.lab.background import eventually
from tests.lab.faults import ALWAYS

MAIL = b"Subject: hello\r\n\r\nHello\r\n"


@pytest.fixture
def account(imap, imap_proxy):
    return MailAccount(username=imap.address, secret=imap.password, imap_url=imap_proxy.url)


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def count(client):
    client.select("INBOX")
    return len(client.search())


def test_a_second_use_costs_only_its_own_round_trip(account, imap_proxy):
    kept.read(account, count)
    imap_proxy.reset_counts()
    assert kept.read(account, count) == 0
    assert (imap_proxy.connections, imap_proxy.commands) == (0, ["UID SEARCH ALL"])


def test_many_callers_share_two_connections(account, imap_proxy):
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda _: kept.read(account, count), range(40))) == [0] * 40
    assert imap_proxy.connections <= 2


def test_syncs_leave_one_connection_to_actions(account):
    with kept.connection(account, background=True):
        with pytest.raises(Refusal, match="busy"):
            kept.read(account, count, background=True, timeout=0.01)
        assert kept.read(account, count) == 0


def test_the_connection_that_has_the_folder_selected_is_preferred(account):
    with kept.connection(account) as first, kept.connection(account) as second:
        first.select("Archiv")
        second.select("INBOX")
    assert kept.read(account, lambda client: client, "INBOX") is second
    assert kept.read(account, lambda client: client, "Archiv") is first
    assert kept.read(account, lambda client: client, "Gesendet") is first


def test_a_folder_is_selected_again_to_write_and_forgotten_when_refused(account):
    with kept.connection(account) as client:
        examined = client.select("INBOX")
        assert client.select("INBOX") is examined
        assert not client.select("INBOX", readonly=False).readonly
        with pytest.raises(IMAPClientError):
            client.select("Missing")
        assert client.selection is None


@pytest.mark.parametrize("change", ["arrival", "flag", "removal"])
def test_a_change_is_noticed_though_another_command_heard_of_it(account, imap, change):
    imap.append(MAIL, MAIL)
    with kept.connection(account) as client:
        client.select("INBOX").changed = False
        client.fetch([1], ["FLAGS"])
        assert not client.poll()
    with imap.client("INBOX") as other:
        other.append("INBOX", MAIL) if change == "arrival" else other.add_flags([2], ["\\Deleted"])
        if change == "removal":
            other.expunge()
    kept.read(account, lambda client: (client.fetch([1], ["BODY.PEEK[]"]), client.noop()))
    assert kept.read(account, lambda client: client.poll())


def test_a_pipeline_is_one_round_trip_and_survives_refusals(account, imap, imap_proxy):
    imap.append(MAIL, folder="Entwürfe")
    with kept.connection(account) as client:
        imap_proxy.reset_counts()
        replies = client.pipeline([b'STATUS "Missing" (MESSAGES)', b"UID SEARCH ALL"], examine="Entwürfe")
        assert (replies.ok, replies.untagged["SEARCH"], imap_proxy.round_trips) == ([False, True], [b"1"], 1)
        assert client.selection.response[b"EXISTS"] == 1
        with pytest.raises(IMAPClientError):
            client.pipeline([b"UID SEARCH ALL"], examine="Missing")
        assert count(client) == 0


@pytest.mark.parametrize("hide", [[], ["LITERAL+"]])
def test_append_stores_the_bytes_as_given(make_imap, hide):
    server = make_imap(hide=hide) if hide else make_imap()
    with kept.connection(MailAccount(username=server.address, secret=server.password, imap_url=server.url)) as client:
        assert b"APPENDUID" in client.append("Entwürfe", MAIL, ["\\Draft"])
        with pytest.raises(IMAPClientError, match="TRYCREATE"):
            client.append("Missing", MAIL)
        assert count(client) == 0
    assert (server.raw("Entwürfe"), server.flags("Entwürfe")) == ([MAIL], [{"\\Draft"}])


def test_a_connection_closed_while_idle_is_replaced_before_a_write(account, imap, imap_proxy):
    kept.read(account, count)
    imap_proxy.cut()
    eventually(lambda: not imap_proxy.open_connections)
    with kept.connection(account) as client:
        client.append("INBOX", MAIL)
    assert imap.raw() == [MAIL]


def test_a_connection_that_went_silent_is_replaced(account, imap_proxy, monkeypatch, released):
    kept.read(account, count)
    monkeypatch.setattr(kept, "TRUSTED_FOR", 0)
    monkeypatch.setattr(kept, "PROOF_TIMEOUT", 0.05)
    imap_proxy.before("NOOP", released.wait)
    with kept.connection(account) as client:
        assert count(client) == 0
    assert imap_proxy.connections == 2


def test_a_read_is_repeated_once_and_a_write_never(account, imap, imap_proxy):
    imap_proxy.drop_reply("APPEND")
    with pytest.raises(Refusal, match="broke off"), kept.connection(account) as client:
        client.append("INBOX", MAIL)
    imap_proxy.drop("UID SEARCH")
    assert kept.read(account, count) == 1
    imap_proxy.drop("UID SEARCH", times=2)
    with pytest.raises(Refusal, match="broke off"):
        kept.read(account, count)


def test_a_command_left_without_its_answer_costs_the_connection(account, imap_proxy, released):
    imap_proxy.before("UID SEARCH", released.wait)
    with kept.connection(account) as client:
        client.select("INBOX")
        client.socket().settimeout(0.05)
        with pytest.raises(TimeoutError):
            client.search()
    assert kept.read(account, lambda other: other) is not client


def test_a_refused_command_is_reported_and_keeps_the_connection(account, imap_proxy):
    with pytest.raises(Refusal, match="Mailbox doesn't exist") as refused:
        kept.read(account, lambda client: client.select("Missing"))
    assert (refused.value.code, kept.read(account, count), imap_proxy.connections) == ("server_refused", 0, 1)


def test_a_hanging_server_is_left_alone_for_a_while_and_holds_up_no_other(account, imap, imap_proxy, released):
    kept.read(account, count)
    imap_proxy.before("UID SEARCH", released.wait, times=ALWAYS)
    healthy = MailAccount(username=imap.address, secret=imap.password, imap_url=imap.url)
    with kept.connection(account), kept.connection(account):
        assert kept.read(healthy, count) == 0
    with pytest.raises(Refusal, match="did not answer in time"):
        kept.read(account, count, timeout=0.1)
    imap_proxy.reset_counts()
    with pytest.raises(Refusal, match="did not answer in time"):
        kept.read(account, count)
    assert (imap_proxy.connections, imap_proxy.commands) == (0, [])


def test_a_changed_login_gets_no_old_connection(account, make_imap):
    kept.read(account, count)
    other = make_imap()
    other.append(MAIL)
    account.username = other.address
    assert kept.read(account, count) == 1


def test_a_server_that_wants_an_id_before_select_gets_one(account, imap_proxy):
    imap_proxy.refuse("EXAMINE", "NO EXAMINE Unsafe Login. Please contact kefu@188.com for help", times=ALWAYS)
    unsafe = imap_proxy.faults[0]
    imap_proxy.before(r'ID \(("[a-z-]+" "[^"]+" ?)+\)$', lambda: imap_proxy.faults.remove(unsafe))
    assert kept.read(account, count) == 0
    assert re.search(r"LOGIN.*ID.*EXAMINE", " ".join(imap_proxy.commands))


def test_a_server_that_refuses_extras_still_serves(account, imap_proxy):
    imap_proxy.refuse("ID|ENABLE", "BAD Unknown command", times=2)
    assert kept.read(account, count) == 0


def test_a_second_kind_of_server_works_over_starttls(pymap):
    pymap.append(MAIL)
    assert kept.read(MailAccount(username=pymap.address, secret=pymap.password, imap_url=pymap.url), count) == 1
