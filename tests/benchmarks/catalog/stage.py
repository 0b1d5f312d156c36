"""One person and one agent, with all that the integrations' `examples.py` furnish."""

from collections import namedtuple
from types import SimpleNamespace

from django.db import transaction

from ironbrain.accounts.models import ConnectedAccount, Membership, Organization
from ironbrain.accounts.scopes import ADMIN
from outbox.integrations.mail.models import MailAccount
from tests.cast import Member
from tests.catalog.test_access import EVERY_SCOPE, MARKER, arguments_for, examples_of
from tests.lab.caldav import radicale
from tests.lab.environment import new_folder
from tests.lab.imap import new_address
from tests.lab.smtp import SmtpServer

Example = namedtuple("Example", "account values account_ids")


class Stage:
    def __init__(self, bench, installation):
        self.bench, self.installation = bench, installation
        Organization.objects.update(allow_mcp_confirm=True)
        self.member = Member(Membership.objects.get())
        self.agent, self.admin = self.member.agent(*EVERY_SCOPE), self.member.agent(ADMIN)
        self.smtp, self.radicale = bench.enter_context(SmtpServer()), bench.enter_context(radicale())
        self.session = SimpleNamespace(stash={}, addfinalizer=bench.callback)
        self.failures = []
        self.examples, self.grown, self.demo_was_timed = {}, None, False

    def agent_for(self, operation):
        return self.admin if operation.scope == ADMIN else self.agent

    def example(self, operation, anew=False):
        """Operations of one integration and kind of account share one."""
        key = examples_of(operation), operation.account_kind
        if anew or key not in self.examples:
            assert not (anew and self.examples[key] is self.grown), "A new example would be small."
            self.examples[key] = self.furnish(operation)
        return self.examples[key]

    @transaction.atomic  # as in a test
    def furnish(self, operation):
        # Accounts that only send have a fixed address, which a person can connect only once.
        MailAccount.objects.filter(imap_url="").update(address=new_address())
        before = list(ConnectedAccount.objects.values_list("id", flat=True))
        account, values = examples_of(operation).furnish(self.request(operation), self.member, MARKER)
        added = ConnectedAccount.objects.exclude(id__in=before).values_list("id", flat=True)
        return Example(account, values, list(map(str, added)))

    def request(self, operation):
        """Stands in for pytest's."""
        fixtures = {
            "operation": operation,
            "smtp": self.smtp,
            "radicale": self.radicale,
            "make_imap": self.bench.dovecot.new_account,
            "stack": self.bench,
            "request": SimpleNamespace(session=self.session),
            "tmp_path_factory": SimpleNamespace(getbasetemp=lambda: new_folder("examples")),
        }
        getfixturevalue = fixtures.__getitem__
        return SimpleNamespace(getfixturevalue=getfixturevalue, addfinalizer=self.bench.callback)

    def arguments(self, operation, anew=False):
        """Also leaves the agent with the example's accounts alone, since it names none."""
        _, values, account_ids = self.example(operation, anew)
        if callable(values):
            self.limit_agent(account_ids)
            values = values(self.agent)
        self.limit_agent(account_ids if operation.account_kind else None)
        return arguments_for(operation, values)

    def limit_agent(self, account_ids):
        if account_ids != self.agent.row.account_ids:
            self.agent.row.account_ids = account_ids
            self.agent.row.save(update_fields=["account_ids"])
