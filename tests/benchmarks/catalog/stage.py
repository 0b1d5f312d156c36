"""One person and one agent, with all that the integrations' `examples.py` furnish."""

from ironbrain.accounts.models import Agent, Membership, Organization
from ironbrain.accounts.scopes import ADMIN
from outbox.integrations.mail.models import MailAccount
from tests.cast import Member
from tests.catalog.test_access import EVERY_SCOPE, MARKER, arguments_for, examples_of
from tests.lab.caldav import radicale
from tests.lab.imap import new_address
from tests.lab.smtp import SmtpServer


class Request:
    """Stands in for pytest's `request`."""

    def __init__(self, stage, operation):
        self.addfinalizer = stage.bench.callback
        self.getfixturevalue = (stage.fixtures | {"operation": operation}).__getitem__


class Stage:
    def __init__(self, bench, installation):
        self.bench, self.installation = bench, installation
        Organization.objects.update(allow_mcp_confirm=True)
        self.member = Member(Membership.objects.get())
        self.agent, self.admin = self.member.agent(*EVERY_SCOPE), self.member.agent(ADMIN)
        self.smtp, self.radicale = bench.enter_context(SmtpServer()), bench.enter_context(radicale())
        self.fixtures = {
            "smtp": self.smtp,
            "radicale": self.radicale,
            "make_imap": bench.dovecot.new_account,
            "stack": bench,
        }
        self.furnished, self.demo_was_timed = {}, False

    def agent_for(self, operation):
        return self.admin if operation.scope == ADMIN else self.agent

    def example(self, operation, anew=False):
        """The account and the values of an operation. Those of one integration and kind of account share them."""
        key = examples_of(operation), operation.account_kind
        if anew or key not in self.furnished:
            self.limit_agent(None)
            self.furnished[key] = key[0].furnish(Request(self, operation), self.member, MARKER)
            # Several examples connect the person's own address, which can be done only once.
            MailAccount.objects.filter(address=self.member.person.email).update(address=new_address())
        return self.furnished[key]

    def arguments(self, operation, anew=False):
        """Also leaves the agent with just one account of the kind, as the examples assume."""
        account, values = self.example(operation, anew)
        if callable(values):
            self.limit_agent(account)
            values = values(self.agent)
        self.limit_agent(account if operation.account_kind else None)
        return arguments_for(operation, values)

    def limit_agent(self, account):
        Agent.objects.filter(id=self.agent.row.id).update(account_ids=account and [str(account.id)])
