import pytest

from tests.outbox.integrations.inboxes.office import EVERYTHING, Office, connect
from tests.outbox.integrations.inboxes.servers import Model


@pytest.fixture
def model(stack):
    return stack.enter_context(Model())


@pytest.fixture
def office(owner, imap, smtp, model, stack):
    return Office(owner, imap, model, connect(owner, imap, smtp, stack)).open()


@pytest.fixture
def manager(owner):
    """An outside agent with every scope that inboxes need."""
    return owner.agent(*EVERYTHING)
