"""What an area's `run(bench)` has to work with. All that it starts ends with the area."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from outbox.demo.servers import HOST
from tests.benchmarks.peer import peer
from tests.lab import caldav
from tests.lab.imap import ImapAccount, dovecot
from tests.lab.installation import Installation
from tests.lab.proxies import DelayProxy
from tests.lab.smtp import SmtpServer

RTT_MS = 30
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


class Bench(ExitStack):
    def __init__(self, peer_venv, quick):
        super().__init__()
        self.peer_venv, self.quick = peer_venv, quick

    def size(self, count):
        """A count of messages, events or calls: a tenth of it in a quick run."""
        return count // 10 if self.quick else count

    def distant(self, port, rtt_ms=RTT_MS):
        return self.enter_context(DelayProxy(port, rtt_ms)).port if rtt_ms else port

    @cached_property
    def dovecot(self):
        return self.enter_context(dovecot())

    def provider(self, messages=0, rtt_ms=RTT_MS):
        imap, smtp = self.dovecot.new_account(), self.enter_context(SmtpServer())
        imap.fill(messages)
        with imap.client("INBOX"):  # Dovecot indexes a new folder now, and not during a measurement.
            pass
        return Provider(imap, smtp, self.distant(imap.port, rtt_ms), self.distant(smtp.port, rtt_ms))

    def caldav(self):
        return self.enter_context(caldav.radicale()).new_account()

    def installation(self, **environment):
        """Has its owner, and is not started."""
        installation = self.enter_context(Installation(**HIGH_LIMITS | environment))
        installation.adduser()
        return installation

    def ours(self, provider, *scopes):
        """Returns a running installation with that mail account, and an agent's connection to it."""
        installation = self.installation()
        provider.connect(installation)
        token = installation.addtoken(*scopes)
        return installation, installation.start().mcp(token).initialize()

    def peer(self, provider):
        """Returns a connection to the peer, on that mail account."""
        return self.enter_context(peer(self.peer_venv, provider))
