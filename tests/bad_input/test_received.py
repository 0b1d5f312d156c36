"""What other servers hand us, all the way into the database and back out to an agent."""

import itertools
import json
from random import Random

import pytest

from outbox.integrations.calendars.connecting import subscribe
from outbox.integrations.inboxes.agents.family import AGENTS
from outbox.integrations.inboxes.models import Run
from outbox.integrations.inboxes.stream.family import INBOXES
from outbox.integrations.mail import imap as kept_connections
from outbox.integrations.mail.imap_client import Protocol
from outbox.integrations.mail.index.changes import record_append
from tests.bad_input import samples
from tests.bad_input.calls import call, follow_through
from tests.bad_input.mangling import mangle, mangle_json, mangled_bytes, randoms
from tests.bad_input.search import search, taken_back
from tests.catalog.test_access import EVERY_SCOPE
from tests.outbox.examples import MAIL, connect_mail
from tests.outbox.integrations.calendars.samples import site
from tests.outbox.integrations.inboxes import office
from tests.outbox.integrations.inboxes.servers import Model
from tests.outbox.integrations.mail.index.mailbox import Mailbox, mail

INVITATION = b"From: anna@example.org\r\nSubject: Come\r\nContent-Type: text/calendar; method=REQUEST\r\n\r\n"


@pytest.fixture
def box(owner, imap, smtp, fence, stack):
    login = {"address": "robin@example.test", "username": imap.address, "password": imap.password}
    servers = {"imap_url": imap.url, "smtp_url": smtp.url}
    account = connect_mail(owner=owner.person, organization=owner.organization, check=False, **login, **servers)
    stack.callback(kept_connections.forget, account.id)
    fence.close(imap.starttls_url, *servers.values())
    return Mailbox(imap, account, owner.agent(*EVERY_SCOPE))


def arrive(box, raw):
    """In place of earlier mail, which would be indexed anew each time. Gives its id."""
    with box.server.client() as client:
        for folder in ("Gesendet", "INBOX"):
            client.select_folder(folder)
            client.delete_messages(client.search())
            client.expunge()
        uid = int(client.append("INBOX", raw.replace(b"\0", b"")).split()[2].rstrip(b"]"))
    return record_append(box.account, "INBOX", uid)


def test_any_mail_can_be_read_and_answered(box, owner):
    tools = itertools.cycle(["enqueue_reply_email", "enqueue_forward_email"])

    def check(raw):
        with taken_back():
            named = {"emailId": arrive(box, raw)}
            email = call(box.agent, "get_email", **named)
            assert email
            assert call(box.agent, "get_thread", **named)
            for attachment in email.get("attachments", [])[:3]:
                call(box.agent, "get_attachment", attachmentId=attachment["id"], **named)
            follow_through(owner, box.agent, call(box.agent, next(tools), cc="lee@example.org", body="Yes", **named))

    search(mangled_bytes(*samples.MAILS), check, 12)


def test_any_invitation_is_answered_or_refused(box, owner):
    def check(calendar):
        with taken_back():
            named = {"emailId": arrive(box, INVITATION + calendar)}
            assert call(box.agent, "get_email", **named)
            follow_through(
                owner, box.agent, call(box.agent, "enqueue_respond_invitation", response="accepted", **named)
            )

    search(mangled_bytes(*samples.CALENDARS[:2]), check, 10)


def test_any_published_calendar_is_listed(owner, fence):
    agent = owner.agent(*EVERY_SCOPE)

    def check(calendar):
        published.answer = lambda request: (200, {}, calendar)
        with taken_back():
            agenda = call(agent, "get_agenda", start="2027-03-01", end="2027-06-01") or {"items": []}
            for appointment in agenda["items"][:1]:
                assert call(agent, "get_appointment", appointmentId=appointment["id"])
            call(agent, "find_free_time", start="2027-03-01", end="2027-03-08", durationMinutes=30)

    with site(lambda request: (200, {}, samples.CALENDARS[0])) as published:
        subscribe(owner.caller, url=published.url)
        fence.close()
        search(mangled_bytes(*samples.CALENDARS), check, 12)


def test_no_answer_of_a_model_breaks_a_run(owner, box, stack, fence):
    model = stack.enter_context(Model())
    fence.close(model.url)
    inbox = office.save(INBOXES, owner, name="Support")
    settings = {"model": "scripted", "base_url": model.url, "scopes": ["mail:write"], "max_steps": 3}
    office.save(AGENTS, owner, name="Clerk", prompt="Answer.", inbox_ids=[inbox.id], **settings)
    answer = model.answer

    def check(random):
        arguments = random.choice([MAIL, mangle_json(random, MAIL, samples.WORDS)])
        model.steps = [lambda email: ("enqueue_send_email", json.dumps(arguments))]
        model.answer = lambda request: (200, {}, mangle_json(random, answer(request)[2], samples.WORDS))
        with taken_back():
            box.agent.call("emails_submit", inboxId=str(inbox.id), raw=office.raw())
            office.run_agents()
            run = call(box.agent, "runs_get", runId=str(Run.objects.get().id))
            assert run and "internal_error" not in json.dumps(run)

    search(randoms, check, 8)
    assert model.requests


def test_no_imap_response_breaks_a_read(box, monkeypatch):
    """Dovecot's own lines, some of them changed. Those that frame a response stay, or the client would rightly wait."""
    box.receive(*(text.encode() for text in samples.MAILS), mail(files=[("large.bin", "image/png", bytes(100_000))]))
    readline, chance = Protocol.readline, Random()

    def garbled(protocol):
        line = readline(protocol)
        if not line.startswith(b"* ") or b"{" in line or protocol.state == "NONAUTH" or chance.random() > 0.1:
            return line
        changed = mangle(chance, [line[2:-2].decode("latin-1")], 5000).encode(errors="surrogatepass")
        return b"* %b\r\n" % changed.translate(None, b"\r\n{")

    def check(random):
        chance.seed(random.random())
        kept_connections.forget(box.account.id)
        with taken_back():
            for email in (call(box.agent, "list_emails") or {"items": []})["items"][:1]:
                call(box.agent, "get_attachment", emailId=email["id"], attachmentId="2")
            call(box.agent, "list_mailboxes")

    monkeypatch.setattr(Protocol, "readline", garbled)
    search(randoms, check, 12)
