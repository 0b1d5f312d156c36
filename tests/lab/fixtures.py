"""The lab as pytest fixtures. Each `make_…` takes the options of the server it names."""

import shutil
from contextlib import ExitStack

import pytest

from outbox.demo import servers
from tests.lab import caldav as caldav_servers
from tests.lab.environment import AUTHORITY, PASSWORD, new_folder
from tests.lab.imap import ImapAccount, dovecot, new_address
from tests.lab.installation import Installation
from tests.lab.migrated import migrated_sqlite_folder
from tests.lab.proxies import DelayProxy, ImapProxy
from tests.lab.smtp import SmtpServer


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def make_imap():
    """A new, empty account. Accounts with the same options share one Dovecot."""
    started = {}
    with ExitStack() as stack:

        def make(address=None, **options):
            key = repr(sorted(options.items()))
            if key not in started:
                started[key] = stack.enter_context(dovecot(**options))
            return started[key].new_account(address)

        yield make


@pytest.fixture
def imap(make_imap):
    return make_imap()


@pytest.fixture
def pymap():
    """An account on a second kind of server: only STARTTLS, only INBOX, no CONDSTORE and no special use."""
    address = new_address()
    with servers.pymap(new_folder("pymap"), AUTHORITY.server_file, address, PASSWORD) as port:
        yield ImapAccount(address, None, port)


@pytest.fixture
def make_imap_proxy(stack):
    return lambda account, **options: stack.enter_context(ImapProxy(account.port, **options))


@pytest.fixture
def imap_proxy(make_imap_proxy, imap):
    return make_imap_proxy(imap)


@pytest.fixture
def make_delay_proxy(stack):
    return lambda port, rtt_ms: stack.enter_context(DelayProxy(port, rtt_ms))


@pytest.fixture
def make_smtp(stack):
    return lambda **options: stack.enter_context(SmtpServer(**options))


@pytest.fixture
def smtp(make_smtp):
    return make_smtp()


@pytest.fixture(scope="session")
def radicale():
    with caldav_servers.radicale() as server:
        yield server


@pytest.fixture
def caldav(radicale):
    return radicale.new_account()


@pytest.fixture(scope="module")
def browser():
    from tests.lab.browser import chromium  # Most runs need no Playwright, which is slow to import.

    with chromium() as browser:
        yield browser


@pytest.fixture
def make_page(browser, stack):
    """A page with cookies of its own. Takes the options of Playwright's `new_context`."""
    return lambda **options: stack.enter_context(browser.new_context(**options)).new_page()


@pytest.fixture
def page(make_page):
    return make_page()


@pytest.fixture
def make_installation(stack):
    def make(**options):
        installation = stack.enter_context(Installation(**options))
        stack.callback(lambda: print(installation.log))
        return installation

    return make


@pytest.fixture(scope="session")
def migrated_installation():
    with Installation() as installation:
        if installation.environment.get("DATABASE_URL"):
            installation.migrate()
        else:
            shutil.copytree(migrated_sqlite_folder(), installation.data_dir)
        yield installation


@pytest.fixture
def installation(make_installation, migrated_installation):
    return make_installation(template=migrated_installation)
