"""What an area's `run(bench)` has to work with. All that it starts ends with the area."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

from outbox.demo.servers import HOST
from tests.benchmarks.peer import peer
from tests.lab import caldav
from tests.lab.imap import ImapAccount, dovecot
from tests.lab.installation import Installation
from tests.lab.migrated import migrated_sqlite_folder
from tests.lab.proxies import DelayProxy
from tests.lab.smtp import SmtpServer

DATABASE = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
RTT_MS = 30
MANY_CONNECTIONS = "default_process_limit = 1000\ndefault_client_limit = 5000"
# The limits are checked on every call as usual, but set too high to end a run.
HIGH_LIMITS = {"IRONBRAIN_RATE_LIMIT": "10000000", "IRONBRAIN_MAX_PENDING": "10000000"}


@dataclass
class Provider:
    """`imap` and `smtp` are the servers themselves; the ports and URLs lead to them from a distance."""

    imap: ImapAccount
    smtp: SmtpServer
    imap_port: int
    smtp_port: int

    def connect(self, installation):
        """Adds the mail account, and returns its id."""
        urls = f"imaps://{HOST}:{self.imap_port}", f"smtps://{HOST}:{self.smtp_port}"
        return installation.addmail(self.imap.address, self.imap.password, *urls)


@contextmanager
def first_installation():
    """Migrated, and with its owner. All others of a run are copies of it."""
    with Installation() as installation:
        if not installation.environment.get("DATABASE_URL"):
            shutil.copytree(migrated_sqlite_folder(), installation.data_dir)
        installation.adduser()
        yield installation


class Bench(ExitStack):
    def __init__(self, options, template):
        super().__init__()
        self.peer_venv, self.quick, self.seed = options.peer.absolute(), options.quick, options.seed
        self.output, self.whole, self.template = options.output, options.whole, template

    def size(self, count):
        """A count of messages, events or calls: a tenth of it in a quick run."""
        return count // 10 if self.quick else count

    def distant(self, port, rtt_ms=RTT_MS):
        return self.enter_context(DelayProxy(port, rtt_ms)).port if rtt_ms else port

    @cached_property
    def dovecot(self):
        return self.enter_context(dovecot(extra=MANY_CONNECTIONS))

    def provider(self, messages=0, rtt_ms=RTT_MS):
        imap, smtp = self.dovecot.new_account(), self.enter_context(SmtpServer())
        imap.fill(messages, self.seed)
        with imap.client("INBOX"):  # Dovecot indexes a new folder now, and not during a measurement.
            pass
        return Provider(imap, smtp, self.distant(imap.port, rtt_ms), self.distant(smtp.port, rtt_ms))

    def caldav(self):
        return self.enter_context(caldav.radicale()).new_account()

    def installation(self, **environment):
        """Has its owner, and is not started."""
        return self.enter_context(Installation(template=self.template, **HIGH_LIMITS | environment))

    def ours(self, provider, *scopes):
        """Returns a running installation with that mail account, and an agent's connection to it."""
        installation = self.installation()
        provider.connect(installation)
        token = installation.addtoken(*scopes)
        return installation, installation.start().mcp(token).initialize()

    def peer(self, provider):
        """Returns a connection to the peer, on that mail account."""
        return self.enter_context(peer(self.peer_venv, provider))
