"""What `ironbrain doctor` tries. It only reads, and tells nothing but the area and whether that works."""

from collections.abc import Callable, Iterator
from functools import partial

from ironbrain.accounts.access import specific
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal

from . import status
from .models import IServAccount
from .reads.call import Call, Route
from .routes import ROUTES
from .sessions import visiting

PROBES = (
    *("account.get", "notifications.list", "timetable.week", "exercise.list", "news.list", "calendar.events"),
    *("mail.list", "messenger.list_rooms", "files.quota", "poll.list", "forums.list", "course_selection.list"),
    *("mailing_lists.list", "etherpad.list", "print.overview", "groupview.overview", "conference.health"),
)


def checkup(connected: ConnectedAccount) -> Iterator[tuple[str, bool]]:
    account = specific(connected, IServAccount)
    yield "login", (signed_in := _passes(partial(status.refresh, account)))
    for route in (ROUTES[route_id] for route_id in PROBES if signed_in):
        if route.module in account.features:
            yield route.module.replace("_", " "), _passes(partial(_read, account, route))


def _read(account: IServAccount, route: Route) -> None:
    with visiting(account) as link:
        Call(link, account, route, route.arguments()).run()


def _passes(attempt: Callable[[], None]) -> bool:
    try:
        attempt()
    except Refusal:  # its text may name the school
        return False
    return True
