"""A mailbox with an inbox and a built-in agent. The test's own thread does what the crews do."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from django.utils import timezone

from outbox.integrations.inboxes.agents import working
from outbox.integrations.inboxes.agents.family import AGENTS
from outbox.integrations.inboxes.models import Email, Run
from outbox.integrations.inboxes.stream import watching
from outbox.integrations.inboxes.stream.family import INBOXES
from outbox.integrations.mail import imap as connections
from outbox.integrations.mail.models import MailAccount
from tests.lab.imap import as_bytes
from tests.outbox.examples import connect_mail
from tests.outbox.integrations.mail.index.mailbox import mail

FAMILIES = ("inboxes", "emails", "agents", "runs", "webhooks", "events")
EVERYTHING = ("mail:write", "calendar:write", *(f"inbox/{family}:write" for family in FAMILIES))


def save(family, member, row=None, secret="", **given):
    """As the pages do it."""
    caller = member.caller
    row = row and family.access(caller, row.id)
    before = family.values_of(row) if row else {}
    return family.save(caller, row.id if row else uuid4(), family.checked(caller, row, given), before, secret)


def raw(*arguments, **options):
    return as_bytes(mail(*arguments, **options)).decode()


def connect(member, imap, smtp, stack):
    login = {"address": imap.address, "password": imap.password, "imap_url": imap.url, "smtp_url": smtp and smtp.url}
    account = connect_mail(owner=member.person, organization=member.organization, check=False, **login)
    stack.callback(connections.forget, account.id)
    return account


def look():
    for place in watching.places():
        with connections.connection(MailAccount.objects.get(id=place.account_id)) as client:
            while watching.take_in(client, place):
                pass


def run_agents():
    while lanes := working.lanes():
        working.work_for(lanes[0][0])


def retry():
    Run.objects.update(due_at=timezone.now())
    run_agents()


@dataclass
class Office:
    owner: Any
    imap: Any
    model: Any
    account: Any
    inbox: Any = None
    agent: Any = None

    def open(self):
        self.inbox = save(INBOXES, self.owner, name="Support", mailbox="inbox")
        model = {"model": "scripted", "base_url": self.model.url, "scopes": ["mail:write"]}
        self.agent = save(AGENTS, self.owner, name="Clerk", prompt="Answer.", inbox_ids=[self.inbox.id], **model)
        return self

    def change_agent(self, **settings):
        self.agent = save(AGENTS, self.owner, self.agent, **settings)

    def change_inbox(self, **settings):
        self.inbox = save(INBOXES, self.owner, self.inbox, **settings)

    def arrive(self, *arguments, **options):
        """Mail arrives and is taken in. Gives the latest email."""
        self.imap.append(mail(*arguments, **{"to": self.imap.address} | options))
        look()
        return Email.objects.latest("created_at")

    def process(self, *arguments, **options):
        """The same, and gives its run."""
        email = self.arrive(*arguments, **options)
        run_agents()
        return email.runs.get()
