import pytest

from outbox.integrations.mail import imap as connections
from tests.outbox.integrations.mail.index.mailbox import NO_CONDSTORE, WITH_ALL_MAIL, Mailbox


@pytest.fixture
def connect(owner, stack):
    def connect(server, url=None, member=owner):
        box = Mailbox.connect(member, server, url)
        stack.callback(connections.forget, box.account.id)
        return box

    return connect


@pytest.fixture
def box(connect, imap):
    return connect(imap)


@pytest.fixture
def proxied(connect, imap, imap_proxy):
    return connect(imap, imap_proxy.url)


@pytest.fixture
def labelled(connect, make_imap):
    """A server with an All Mail folder. The tests put the copies there that Gmail would show."""
    return connect(make_imap(folders=WITH_ALL_MAIL))


@pytest.fixture(params=["dovecot", "dovecot without CONDSTORE", "pymap"])
def any_box(request, connect, make_imap):
    if request.param == "pymap":
        return connect(request.getfixturevalue("pymap"))
    return connect(make_imap(hide=NO_CONDSTORE) if "without" in request.param else make_imap())
