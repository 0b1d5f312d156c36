"""Held reads, hidden folders, other people's mail, and what is left after an account is removed."""

from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.test import Client

from outbox.integrations.mail.index import database
from outbox.integrations.mail.index.reading import freshness
from tests.cast import pass_time
from tests.outbox.integrations.mail.index.mailbox import mail
from tests.outbox.integrations.mail.index.test_content import PNG

SECRET = "zanzibar"


def stored():
    """Every value in the index's tables."""
    tables = [model._meta.db_table for model in apps.get_app_config("mailindex").get_models()]
    with database.connection().cursor() as cursor:
        rows = []
        for table in [*tables, "mailindex_words"]:
            cursor.execute(f"SELECT * FROM {table}")
            rows += cursor.fetchall()
    return rows


def secret_mail(**options):
    return mail(f"{SECRET} <b>trip</b>", f"Meet in {SECRET}.", sender=f"{SECRET}@example.org", **options)


@pytest.fixture
def reads(box):
    box.receive(secret_mail(files=[("plan.txt", "text/plain", SECRET.encode()), ("dot.png", "image/png", PNG)]))
    email_id = box.list()["items"][0]["id"]
    return {
        "list_emails": {"query": "meet"},
        "get_email": {"emailId": email_id},
        "get_emails": {"emailIds": [email_id]},
        "get_thread": {"emailId": email_id},
        "get_attachment": {"emailId": email_id, "attachmentId": "2"},
        "find_contacts": {},
    }


def grant(owner, agent, action):
    owner.confirm(action)
    return agent.call("get_action", actionId=action["id"])["grantToken"]


def test_a_held_read_shows_the_person_what_it_would_reveal_and_then_succeeds(owner, reads, transport):
    agent, browser = owner.agent("mail", transport=transport), owner.browser()
    owner.set_mode("read_mail", "Ask")
    for tool, arguments in reads.items():
        action = agent.call(tool, **arguments)
        assert action["status"] == "pending_freigabe"
        assert SECRET not in str([action, agent.call("get_action", actionId=action["id"])])
        page = browser.get(f"/outbox/{action['id']}").text
        assert SECRET in page
        assert "<b>trip" not in page
        assert SECRET in str(agent.call(tool, grantToken=grant(owner, agent, action), **arguments))


def test_a_grant_fits_one_call_of_one_agent_for_a_while(box, owner, reads):
    owner.set_mode("read_mail", "Ask")
    token = grant(owner, box.agent, box.agent.call("list_emails", query="meet"))
    assert box.agent.refused("list_emails", query="meet", mailbox="all", grantToken=token)["code"] == "forbidden"
    assert box.agent.refused("get_email", grantToken=token, **reads["get_email"])["code"] == "forbidden"
    assert owner.agent("mail").refused("list_emails", query="meet", grantToken=token)["code"] == "forbidden"
    headers = {"X-Ironbrain-Read-Grant": token}
    assert SECRET in box.agent.http.get("/api/mail/emails", {"query": "meet"}, headers=headers).text
    pass_time(minutes=16)
    assert box.agent.refused("list_emails", query="meet", grantToken=token)["code"] == "forbidden"


def test_a_held_read_does_not_tell_which_ids_exist(box, owner, reads):
    owner.set_mode("read_mail", "Ask")
    assert box.agent.call("get_email", emailId="mffff-000000")["status"] == "pending_freigabe"


def test_a_download_needs_the_token_and_passes_the_same_gate(box, owner, outsider, reads):
    arguments = reads["get_attachment"] | {"attachmentId": "3"}
    path = urlsplit(box.agent.call("get_attachment", **arguments)["downloadUrl"]).path
    response = box.agent.http.get(path)
    assert (response.content, response["Content-Disposition"]) == (PNG, 'attachment; filename="dot.png"')
    assert (response["Content-Type"], response["Cache-Control"]) == ("application/octet-stream", "no-store")
    refused = (Client(), owner.browser(), owner.agent("calendar").http, outsider.agent("mail").http)
    assert [client.get(path).status_code for client in refused] == [401, 401, 403, 409]

    owner.set_mode("read_mail", "Ask")
    held = box.agent.http.get(path)
    assert (held.status_code, held.json()["status"]) == (202, "pending_freigabe")
    assert "data:image/png;base64," in owner.browser().get(f"/outbox/{held.json()['id']}").text
    headers = {"X-Ironbrain-Read-Grant": grant(owner, box.agent, held.json())}
    assert box.agent.http.get(path, headers=headers).content == PNG


def test_resources_and_completions_pass_the_gate(box, owner, reads):
    email_id = reads["get_email"]["emailId"]

    def seen():
        prompt, argument = {"type": "ref/prompt", "name": "draft_reply"}, {"name": "emailId", "value": "trip"}
        completion = box.agent.rpc("completion/complete", ref=prompt, argument=argument)["result"]["completion"]
        resources = [
            box.agent.rpc("resources/read", uri=f"ironbrain://mail/{kind}/{email_id}") for kind in ("emails", "threads")
        ]
        return completion["values"], [SECRET in str(resource) for resource in resources]

    assert seen() == ([email_id], [True, True])
    owner.set_mode("read_mail", "Ask")
    assert seen() == ([], [False, False])
    assert email_id in str(box.agent.rpc("prompts/get", name="draft_reply", arguments={"emailId": email_id})["result"])
    assert "list_emails" in str(box.agent.rpc("prompts/get", name="triage_inbox")["result"])


def test_another_members_mail_does_not_exist(reads, connect, make_imap, teammate):
    other = connect(make_imap(), member=teammate)
    for tool, arguments in reads.items():
        answer = other.agent.attempt(tool, **arguments)
        assert answer.get("items") == [] or answer["error"]["code"] == "not_found"


@pytest.mark.parametrize("indexed_before", [False, True])
def test_a_hidden_folder_is_neither_kept_nor_found(labelled, indexed_before, django_capture_on_commit_callbacks):
    box, public = labelled, mail("public")
    secret = secret_mail(answering=public)
    box.receive(public)
    box.receive(secret, folder="Private")
    box.receive(public, secret, folder="All Mail")
    seen = [box.list(mailbox=name)["items"][0] for name in ("Private", "All Mail") if indexed_before]
    with django_capture_on_commit_callbacks(execute=True):
        box.hide("Private")
    assert SECRET not in str(stored())
    for _ in ("before the worker", "after the worker"):
        assert box.subjects(mailbox="All Mail") == box.subjects(mailbox="all") == ["public"]
        assert box.list(mailbox="all", query=SECRET)["totalCount"] == 0
        assert box.agent.call("get_thread", emailId=box.id_of("public"))["totalCount"] == 1
        assert box.agent.call("find_contacts", query=SECRET)["items"] == []
        counts = {item["name"]: item["total"] for item in box.agent.call("list_mailboxes")["items"]}
        assert counts == {"INBOX": 1, "Sent": 0, "All Mail": 1, "Work": 0}
        assert "Private" not in box.agent.refused("list_emails", mailbox="Private")["hint"]
        assert all(box.agent.refused("get_email", emailId=each["id"])["code"] == "not_found" for each in seen)
        assert all(box.agent.call("get_thread", emailId=each["threadId"])["totalCount"] == 1 for each in seen)
        box.sync()
    assert SECRET not in str(stored())
    box.hide()
    assert (
        box.list(mailbox="All Mail", query=SECRET)["totalCount"]
        == box.list(mailbox="all", query=SECRET)["totalCount"]
        == 1
    )


def test_mail_that_is_filed_in_a_hidden_folder_leaves_all_mail_and_can_come_back(labelled):
    box, secret = labelled, secret_mail()
    box.hide("Private")
    box.receive(secret)
    box.receive(secret, folder="All Mail")
    assert box.list(mailbox="All Mail")["totalCount"] == 1
    with box.server.client("INBOX") as client:
        client.move(client.search(), "Private")
        assert box.subjects(mailbox="All Mail") == box.subjects(mailbox="all") == []
        assert SECRET not in str(stored())
        client.select_folder("Private")
        client.move(client.search(), "Work")
    assert len(box.subjects(mailbox="All Mail")) == 1


def test_the_servers_search_does_not_find_hidden_mail_in_all_mail(labelled, monkeypatch):
    monkeypatch.setattr(freshness, "FETCHED_OUTRIGHT", 0)
    secret = secret_mail()
    labelled.hide("Private")
    labelled.receive(secret, folder="Private")
    labelled.receive(secret, mail("public", f"About {SECRET}."), mail("other"), folder="All Mail")
    listed = labelled.list(mailbox="all", query=SECRET)
    assert ([item["subject"] for item in listed["items"]], listed["totalCount"]) == (["public"], 1)


def test_a_hidden_folder_stays_hidden_when_it_is_renamed(any_box):
    with any_box.server.client() as client:
        client.create_folder("Private")
        any_box.receive(secret_mail(), folder="Private")
        any_box.hide("Private")
        any_box.sync()
        client.rename_folder("Private", "Personal")
        client.create_folder("Public")
    names = {item["name"] for item in any_box.agent.call("list_mailboxes")["items"]}
    assert names & {"Private", "Personal", "Public"} == {"Public"}
    assert any_box.subjects(mailbox="all") == []


def test_removing_an_account_removes_its_index(transactional_db, box, connect, make_imap, teammate):
    other = connect(make_imap(), member=teammate)
    other.receive(mail("kept"))
    other.sync()
    box.receive(secret_mail())
    box.sync()
    assert SECRET in str(stored())
    marks = (SECRET, box.account.id.hex, str(box.account.id))
    box.account.delete()
    assert not any(mark in str(stored()) for mark in marks)
    assert other.subjects(query="kept") == ["kept"]
    if database.connection().vendor == "sqlite":
        file = Path(database.connection().settings_dict["NAME"])
        assert not any(SECRET.encode() in each.read_bytes() for each in file.parent.glob(f"{file.name}*"))
