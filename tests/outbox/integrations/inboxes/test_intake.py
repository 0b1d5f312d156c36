import base64
import threading
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone

from ironbrain.accounts.models import Membership
from ironbrain.catalog.errors import Refusal
from ironbrain.server.signals import forget_before, restored
from outbox import rules
from outbox.integrations.inboxes.models import Email, Inbox, Run, Submission
from outbox.integrations.inboxes.stream import watching
from outbox.integrations.inboxes.stream.family import INBOXES
from outbox.integrations.inboxes.stream.filters import read_patterns
from outbox.integrations.mail.index.sync import background
from outbox.integrations.mail.models import MailAccount
from tests.cast import at_once
from tests.lab.background import eventually
from tests.outbox.integrations.inboxes.office import connect, look, raw, run_agents, save
from tests.outbox.integrations.mail.index.mailbox import mail


def subjects(agent, **filters):
    return [item.get("subject") for item in agent.call("emails_list", **filters)["items"]]


def test_the_backlog_stays_out_and_new_mail_is_taken_in_once(owner, imap, stack, manager):
    imap.append(mail("Old"))
    connect(owner, imap, None, stack)
    save(INBOXES, owner, name="Support", mailbox="Inbox")
    imap.append(mail("New"))
    look()
    with imap.client("INBOX") as client:
        client.move([2], "Archiv")
        client.select_folder("Archiv")
        client.move([1], "INBOX")
    look()
    [email] = manager.call("emails_list")["items"]
    assert (email["subject"], email["status"]) == ("New", "received")
    assert imap.flags() == [set(), set()]


def test_a_folder_that_is_made_anew_repeats_nothing_and_misses_nothing(office, manager):
    office.change_inbox(mailbox="archive")
    last_year = timezone.now() - timedelta(days=365)
    first = mail("First")
    office.imap.append(first, folder="Archiv")
    look()
    with office.imap.client() as client:
        client.delete_folder("Archiv")
        client.create_folder("Archiv")
    office.imap.append(first, mail("Second"), folder="Archiv")
    office.imap.append(mail("Backlog"), folder="Archiv", date=last_year)
    look()
    assert subjects(manager) == ["Second", "First"]


def test_mail_that_retention_has_forgotten_does_not_return_with_new_numbers(office):
    def days_ago(days):
        return timezone.now() - timedelta(days=days)

    office.change_inbox(mailbox="archive")
    old = mail("Old")
    office.imap.append(old, folder="Archiv", date=days_ago(50))
    look()
    Inbox.objects.update(watched_since=days_ago(60))
    run_agents()
    Email.objects.update(created_at=days_ago(50))
    Run.objects.update(finished_at=days_ago(50))
    forget_before.send(None, cutoff=days_ago(30))
    with office.imap.client() as client:
        client.delete_folder("Archiv")
        client.create_folder("Archiv")
    office.imap.append(old, folder="Archiv", date=days_ago(50))
    look()
    assert not Email.objects.exists()


def test_mail_that_came_while_it_was_off_or_before_a_restore_starts_nothing(office, manager):
    office.change_inbox(enabled=False)
    earlier = timezone.now() - timedelta(hours=1)
    office.imap.append(mail("Meanwhile"), date=earlier)
    office.change_inbox(enabled=True)
    office.imap.append(mail("After"), date=earlier)
    look()
    office.imap.append(mail("Since the backup"), date=earlier)
    restored.send(None)
    look()
    assert subjects(manager) == ["After"]
    assert Run.objects.get().error["code"] == "restored"


@pytest.mark.parametrize("hide", [[], ["IDLE"]], ids=["idle", "polling"])
def test_the_watcher_sees_mail_arrive_and_outlasts_a_dropped_link(
    transactional_db, owner, make_imap, make_imap_proxy, stack, monkeypatch, hide
):
    monkeypatch.setattr(watching, "POLL_EVERY", 0.1 if hide else 600)
    imap = make_imap(hide=hide) if hide else make_imap()
    proxy, idling = make_imap_proxy(imap), threading.Event()
    MailAccount.objects.filter(id=connect(owner, imap, None, stack).id).update(imap_url=proxy.url)
    save(INBOXES, owner, name="Support", mailbox="INBOX")
    proxy.drop("LIST")
    proxy.before("IDLE", idling.set)
    [place], done = watching.places(), threading.Event()
    watcher = threading.Thread(
        target=lambda: (watching.watch(place, lambda: not done.is_set()), connections.close_all())
    )
    watcher.start()
    try:
        assert hide or idling.wait(60)
        for count in (1, 2):
            imap.append(mail())
            eventually(lambda count=count: Email.objects.count() == count)
    finally:
        done.set()
        watcher.join()
    assert idling.is_set() != bool(hide)
    assert Inbox.objects.get().problem == ""


def test_mail_that_leaves_before_it_is_sifted_starts_nothing_and_holds_up_nothing(office, manager, monkeypatch):
    real = watching._sifted

    def remove_first(*arguments):
        with office.imap.client() as client:
            client.select_folder("INBOX")
            client.delete_messages(client.search())
            client.expunge()
        arguments[0].noop()
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(Refusal):
        patch.setattr(watching, "_sifted", remove_first)
        office.arrive("Away", Auto_Submitted="auto-replied")
    office.arrive("Next")
    assert (subjects(manager), Run.objects.count()) == (["Next"], 1)


def test_a_hidden_or_missing_folder_is_refused_by_name(office):
    MailAccount.objects.update(hidden_folders=["Archiv"])
    for name in ("Archiv", "Nowhere"):
        with pytest.raises(Refusal, match=f"no folder “{name}”"):
            office.change_inbox(mailbox=name)


def test_a_share_that_is_taken_back_ends_watching_and_reading(office, teammate):
    share = teammate.given(office.account)
    inbox = save(INBOXES, teammate, name="Shared", mailbox="INBOX")
    office.arrive("First")
    reader = teammate.agent("inbox/emails")
    assert subjects(reader) == ["First"]
    share.delete()
    office.arrive("Second")
    assert (subjects(reader), inbox.emails.count()) == ([], 1)


def test_filters_are_read_as_people_type_them():
    typed = ['Anna@Example.org; "Berg, Kim" <KIM@example.org>', "", " example.net  *@Müller.de\n! spam@example.net"]
    expected = ["!spam@example.net", "@example.net", "@xn--mller-kva.de", "anna@example.org", "kim@example.org"]
    assert read_patterns(typed) == expected
    with pytest.raises(Refusal, match="“Anna” is neither"):
        read_patterns(["Anna"])


@pytest.mark.parametrize(
    ("headers", "reason"),
    [
        ({"sender": "Anna <ANNA@Example.org>"}, None),
        ({"to": "list@example.org", "Delivered_To": "help@example.test"}, None),
        ({"Auto_Submitted": "auto-generated"}, None),
        ({"sender": '"anna@example.org" <eve@example.com>'}, "sender"),
        ({"sender": "noreply@example.org"}, "sender"),
        ({"to": "sales@example.test"}, "recipient"),
        ({"sender": "Robin <Robin@example.test>"}, "own_mail"),
        ({"Auto_Submitted": "Auto-Replied"}, "automatic_reply"),
        ({"X_Autoreply": "yes"}, "automatic_reply"),
        ({"Return_Path": "<>"}, "automatic_reply"),
        ({"sender": "MAILER-DAEMON@example.org"}, "automatic_reply"),
    ],
)
def test_what_is_filtered_and_why(owner, sender, manager, headers, reason):
    filters = {"senders": ["example.org", "!noreply@example.org"], "recipients": ["help@example.test"]}
    inbox = save(INBOXES, owner, name="Pipe", **filters)
    email = manager.call("emails_submit", inboxId=inbox.id, raw=raw(**{"to": "help@example.test"} | headers))
    assert (email["status"], email.get("filteredAs")) == ("filtered" if reason else "received", reason)


def test_a_submitted_message_needs_no_account_and_comes_back_unchanged(owner, transport):
    inbox, agent = save(INBOXES, owner, name="Pipe"), owner.agent("inbox/emails:write", transport=transport)
    message = b"From: anna@example.org\nSubject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=\n"
    message += b"Content-Type: text/plain; charset=latin1\n\nK\xf6ln\n"
    first = agent.call(
        "emails_submit", inboxId=inbox.id, rawBase64=base64.encodebytes(message).decode(), externalId="1"
    )
    piped = b"From anna@example.org Mon Mar  2 09:00:00 2026\n" + message.replace(b"\n", b"\r\n")
    again = agent.http.post(f"/api/inbox/inboxes/{inbox.id}/pipe", piped, "application/x-www-form-urlencoded").json()
    assert (again["id"], again["duplicate"]) == (first["id"], True)

    email = agent.call("emails_get", emailId=first["id"])
    assert (email["subject"], email["text"]) == ("Grüße", "Köln")
    assert agent.http.get(email["downloadUrl"]).content == message
    assert subjects(agent, externalId="1") == ["Grüße"]
    assert agent.refused("emails_submit", inboxId=inbox.id, raw=raw(), externalId="1")["code"] == "conflict"


@pytest.mark.parametrize(
    ("given", "cause"), [({}, "either"), ({"raw": "Hello there"}, "not an email"), ({"rawBase64": "?"}, "base64")]
)
def test_what_is_no_message_is_refused(owner, manager, given, cause):
    assert cause in manager.refused("emails_submit", inboxId=save(INBOXES, owner, name="P").id, **given)["message"]


def test_the_same_message_submitted_at_once_starts_one_run(transactional_db, office, manager):
    message = raw()
    agents = [office.owner.agent("inbox/emails:write", "mail:write") for _ in range(4)]
    results = at_once(*(lambda a=a: a.call("emails_submit", inboxId=office.inbox.id, raw=message) for a in agents))
    assert len({result["id"] for result in results}) == Run.objects.count() == 1


def test_lists_are_filtered_and_paged(owner, manager):
    inboxes = [save(INBOXES, owner, name=name) for name in "AB"]
    for number in range(5):
        manager.call("emails_submit", inboxId=inboxes[number % 2].id, raw=raw(f"No. {number}"))
    first = manager.call("emails_list", inboxId=inboxes[0].id, limit=2)
    assert [item["subject"] for item in first["items"]] == ["No. 4", "No. 2"]
    assert subjects(manager, inboxId=inboxes[0].id, cursor=first["nextCursor"]) == ["No. 0"]
    assert subjects(manager, status="failed") == subjects(manager, before="2020-01-01") == []


def test_reads_are_held_as_other_mail_reads_are(office, manager):
    email = office.arrive("Salary", "Confidential")
    office.owner.set_mode("read_mail", "Ask")
    url = f"/api/inbox/emails/{email.id}/raw"
    held = manager.http.get(url)
    assert held.status_code == 202 and "Confidential" not in held.text
    office.owner.confirm(held.json())
    grant = manager.call("get_action", actionId=held.json()["id"])["grantToken"]
    assert manager.http.get(url, headers={"X-Ironbrain-Read-Grant": grant}).content == office.imap.raw()[0]


def test_an_inbox_that_has_left_an_account_is_no_way_round_its_rules(office, manager):
    url = f"/api/inbox/emails/{office.arrive('Salary', 'Confidential').id}/raw"
    assert manager.http.get(url).status_code == 200
    rules.set_mode(office.owner.caller, "read_mail", "Deny", account=office.account)
    office.change_inbox(account_id=None, mailbox="")
    assert manager.http.get(url).status_code == 404


def test_mail_in_a_folder_that_is_hidden_later_is_no_longer_shown(office, manager):
    run = office.process("Salary")
    MailAccount.objects.update(hidden_folders=["INBOX"])
    assert manager.call("emails_get", emailId=run.email_id)["gone"] is True
    assert "transcript" not in manager.call("runs_get", runId=run.id)
    assert manager.http.get(f"/api/inbox/emails/{run.email_id}/raw").status_code == 404


def test_deleting_waits_then_erases_and_the_message_does_not_return(office, manager):
    message = raw("Salary")
    email = manager.call("emails_submit", inboxId=office.inbox.id, raw=message)
    run_agents()
    action = manager.call("emails_delete", emailId=email["id"])
    assert "Salary" not in str(action) and subjects(manager) == ["Salary"]
    assert "Salary" in office.owner.browser().get(f"/outbox/{action['id']}").text
    office.owner.carry_out(action)
    manager.call("emails_submit", inboxId=office.inbox.id, raw=message)
    assert (subjects(manager), Submission.objects.count(), Run.objects.get().transcript) == ([], 0, [])


def test_who_sees_which_tools(owner):
    def inbox_tools(agent):
        return [name for name in agent.tools() if name.startswith(("inbox", "email", "agent", "run", "webh", "event"))]

    assert inbox_tools(owner.agent()) == []
    assert inbox_tools(owner.agent("inbox/emails")) == ["emails_list", "emails_get"]
    writer = owner.agent("inbox/emails:write")
    assert "emails_reprocess" in writer.tools()
    Membership.objects.update(role="viewer")
    assert inbox_tools(writer) == ["emails_list", "emails_get"]


def test_an_email_is_found_again_in_an_index_that_was_built_anew(office, manager):
    run = office.process("Salary")
    background.remove(office.account.id, 60)
    look()
    manager.call("list_emails")
    assert subjects(manager) == ["Salary"]
    assert Run.objects.get().mail_id != run.mail_id
