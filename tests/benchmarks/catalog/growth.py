"""Makes the installation larger. Accounts are added through the product; history is copied from one real action."""

import itertools
import random
from datetime import timedelta
from uuid import UUID

from django.db import connection, connections, transaction
from django.db.models import F, Sum
from django.utils import timezone

from ironbrain.accounts.models import Membership, Person
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.events.models import Counter, Event
from outbox.integrations.mail.index.models import AccountIndex, Folder
from outbox.models import Decision, Revision, Status
from tests.benchmarks.catalog import mailbox
from tests.cast import Member
from tests.lab.background import eventually
from tests.outbox.examples import MAIL, connect_mail

EVENTS_PER_ACTION, SHARED_EVERY, BATCH = 10, 10, 5000


class Growth:
    def __init__(self, stage, most_actions):
        self.stage, self.random = stage, random.Random(stage.bench.seed)
        self.words = ["".join(self.random.choices("aeioubdfghklmnprst", k=7)) for _ in range(5000)]
        self.actions = self.messages = self.accounts = 0
        stage.grown = stage.example(OPERATIONS["list_emails"])
        self.account = stage.grown.account
        # History takes the sequence numbers of this gap, from the top down. So no worker takes it for news.
        Counter.objects.update(last=F("last") + most_actions * EVENTS_PER_ACTION)
        self.sequences = itertools.count(Counter.objects.get().last, -EVENTS_PER_ACTION)
        stage.limit_agent(stage.grown.account_ids)
        self.model = stage.member.carry_out(stage.agent.call("enqueue_send_email", **MAIL))
        assert self.model.status == Status.SUCCEEDED, self.model.error

    def grow_to(self, messages, actions, accounts):
        """Leaves the server running. The first mail is synced, and later mail is copied from it."""
        imap = self.stage.bench.dovecot.new_account(self.account.address)
        if self.messages:
            self.stage.installation.stop()
            mailbox.multiply(self.account, imap, messages // self.messages)
        else:
            imap.fill(messages, self.stage.bench.seed)
        AccountIndex.objects.update(due_at=timezone.now(), synced_at=None)
        for number in range(self.accounts, accounts, 2):
            self.add_colleague(number)
        self.stage.installation.start()
        self.grow_history(actions)
        self.messages, self.accounts = messages, accounts
        eventually(self.is_synced, seconds=900)
        if connection.vendor == "postgresql":  # as autovacuum would have done in all that time
            connection.cursor().execute("VACUUM ANALYZE")

    def grow_history(self, actions):
        for first in range(self.actions, actions, BATCH):
            self.add_history(range(first, min(first + BATCH, actions)))
        self.actions = actions

    def is_synced(self):
        counts = Folder.objects.aggregate(total=Sum("total"), pending=Sum("pending"))
        if counts["pending"] or counts["total"] < self.messages:
            return False
        return not AccountIndex.objects.filter(synced_at=None).exists()

    def add_colleague(self, number):
        """With two empty mailboxes on the real server. For every tenth account, our person is an approver."""
        organization = self.stage.member.organization
        person = Person.objects.create_user(f"colleague{number}@example.test", name=f"Colleague {number}")
        Member(Membership.objects.create(person=person, organization=organization)).agent()
        for offset in range(2):
            imap = self.stage.bench.dovecot.new_account()
            login = {"address": imap.address, "password": imap.password, "imap_url": imap.url}
            account = connect_mail(owner=person, organization=organization, check=False, **login)
            if (number + offset) % SHARED_EVERY == 0:
                self.stage.member.given(account, "approver")

    @transaction.atomic
    def add_history(self, numbers):
        """Sent emails, one every five minutes back from now, all by our agent from the large mailbox."""
        times = {self.new_id(): self.model.created_at - timedelta(minutes=5 * (n + 1)) for n in numbers}
        copy(self.model, ({"id": id, "created_at": at, "changed_at": at} | self.wording() for id, at in times.items()))
        revision = self.model.current_revision()
        prints = {id: self.random.randbytes(32).hex() for id in times}
        copy(revision, ({"action": id, "created_at": at, "fingerprint": prints[id]} for id, at in times.items()))
        made = Revision.objects.order_by("-id").values_list("id", "created_at")[: len(times)]
        copy(Decision.objects.get(revision=revision), ({"revision": id, "created_at": at} for id, at in list(made)))
        self.add_events(times)

    def add_events(self, times):
        """Each action has the events of the real one, and reads of the mailbox for the rest."""
        own = list(Event.objects.filter(subject=self.model.id).order_by("-sequence"))
        read = Event(organization=own[0].organization, agent=self.model.agent, person=self.model.owner)
        read.type, read.subject, read.data = "account.read", self.account.id, {"operation": "list_emails", "ids": []}
        starts = list(itertools.islice(self.sequences, len(times)))
        for offset, event in enumerate(own + [read] * (EVENTS_PER_ACTION - len(own))):
            rows = (
                {"sequence": start - offset, "created_at": at} | ({} if event is read else {"subject": id})
                for start, (id, at) in zip(starts, times.items(), strict=True)
            )
            copy(event, rows)

    def new_id(self):
        return UUID(int=self.random.getrandbits(128), version=4)

    def wording(self):
        words = self.random.choices(self.words, k=60)
        return {"title": " ".join(words[:4]), "summary": f"{words[4]}@example.org", "search_text": " ".join(words)}


def copy(row, changes):
    """Inserts the row once for each dict of changes. `bulk_create` would take five times as long."""
    database = connections["default"]
    fields = {field.name: field for field in row._meta.concrete_fields if field is not row._meta.auto_field}
    same = {name: field.get_db_prep_save(getattr(row, field.attname), database) for name, field in fields.items()}
    rows = (
        tuple((same | {name: fields[name].get_db_prep_value(new, database) for name, new in each.items()}).values())
        for each in changes
    )
    table = f"{row._meta.db_table} ({', '.join(database.ops.quote_name(field.column) for field in fields.values())})"
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size = -500000")
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(fields))})", rows)
            return
        with cursor.copy(f"COPY {table} FROM STDIN") as stream:
            for values in rows:
                stream.write_row(values)
