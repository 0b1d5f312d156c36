import pytest

from outbox.integrations.mail.imap import forget
from tests.lab.environment import PASSWORD
from tests.lab.installation import Installation
from tests.lab.smtp import SmtpServer
from tests.mcpserver.bridge.desktop import Desktop
from tests.outbox.examples import connect_mail


@pytest.fixture(scope="session")
def platform():
    """One real server for all tests that only need to talk to it. Its owner has a mail account and `token`."""
    with Installation() as platform:
        platform.adduser()
        with SmtpServer() as smtp:
            platform.addmail("owner@example.test", PASSWORD, smtp_url=smtp.url)
        platform.token = platform.addtoken()
        yield platform.start()


@pytest.fixture
def desktop(platform):
    with Desktop(platform.url) as desktop:
        yield desktop


@pytest.fixture
def agent(owner, imap, smtp):
    """An agent in this process, whose person has a mailbox."""
    login = {"address": imap.address, "password": PASSWORD, "imap_url": imap.url, "smtp_url": smtp.url}
    account = connect_mail(owner=owner.person, organization=owner.organization, check=False, **login)
    yield owner.agent()
    forget(account.id)
