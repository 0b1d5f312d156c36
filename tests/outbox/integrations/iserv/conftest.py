import pytest

from outbox.integrations.iserv import sessions
from tests.outbox.integrations.iserv.examples import connect
from tests.outbox.integrations.iserv.standin import School
from tests.outbox.integrations.iserv.synapse import synapse_of


@pytest.fixture
def make_school(stack):
    stack.callback(sessions.forget)
    return lambda *modules, **options: stack.enter_context(School(*modules, **options))


@pytest.fixture
def school(make_school):
    return make_school()


@pytest.fixture
def account(owner, school):
    return connect(owner, school)


@pytest.fixture
def agent(owner, account):
    return owner.agent()


@pytest.fixture
def ida(request, school):
    """The account's own user in the messenger."""
    school.matrix = synapse_of(request).new_user("Ida Funk")
    return school.matrix


@pytest.fixture
def tom(request):
    return synapse_of(request).new_user("Tom Reh")


@pytest.fixture
def room(ida, tom):
    return tom.new_room(ida, name="Klasse 8c")
