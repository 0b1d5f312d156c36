from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import pytest

from outbox.integrations.calendars.connecting import connect_caldav, subscribe
from outbox.integrations.calendars.models import CalendarAccount
from tests.ironbrain.accounts.providers.local_provider import provider  # noqa: F401
from tests.ironbrain.network.outside import outside  # noqa: F401
from tests.lab.caldav import CaldavAccount
from tests.outbox.integrations.calendars.samples import Site, ics, relay, site
from tests.outbox.integrations.mail.actions.desk import desk, make_desk  # noqa: F401


@dataclass
class Connected:
    """A calendar on Radicale, which Ironbrain reaches through `front`."""

    caldav: CaldavAccount
    url: str
    front: Site
    account: CalendarAccount

    def put(self, *components, name="event.ics"):
        return self.caldav.put(self.url, ics(*components), name)

    def files(self):
        """The stored events, unfolded."""
        folder = self.caldav.storage / self.url.split("/")[-2]
        return [file.read_text().replace("\n ", "") for file in sorted(folder.glob("*.ics"))]

    def meddle(self, method, answer):
        """`answer(request, pass_on)` takes the next request with that method."""
        usual = self.front.answer

        def once(request):
            if request.method != method:
                return usual(request)
            self.front.answer = usual
            return answer(request, partial(relay, self.caldav, request))

        self.front.answer = once


@pytest.fixture
def make_site():
    with ExitStack() as stack:
        yield lambda answer, context=None: stack.enter_context(site(answer, context))


@pytest.fixture
def work(owner, caldav, make_site):
    url, front = caldav.add_calendar("Work"), make_site(partial(relay, caldav))
    account = connect_caldav(owner.caller, url=front.url, username=caldav.user, password=caldav.password)
    return Connected(caldav, url, front, account)


@pytest.fixture
def publish(owner, make_site):
    """Subscribes the owner to a calendar with these components, and gives its site."""

    def publish(*components, name="Feed"):
        served = make_site(lambda request: (200, {}, ics(*components)))
        subscribe(owner.caller, url=f"{served.url}secret-key.ics", name=name)
        return served

    return publish


@pytest.fixture
def agent(owner):
    return owner.agent()
