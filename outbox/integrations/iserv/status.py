"""Who is signed in, and which modules the school has."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from ironbrain.catalog.errors import Refusal
from outbox.text import one_line

from .markup import Document, line
from .models import IServAccount
from .modules import known_segments, offered_modules
from .reads.people import identity
from .sessions import visiting
from .wire.answers import ACCEPT_JSON, Json, json_of
from .wire.link import Link, checked
from .wire.login import DASHBOARD, LoginRefused

FRESH = timedelta(seconds=15)
FACTS = ("display_name", "address", "segments", "features", "plan_url", "checked_at")


def refresh_if_stale(account: IServAccount) -> None:
    if account.problem or not account.checked_at or timezone.now() - account.checked_at > FRESH:
        refresh(account)


def refresh(account: IServAccount) -> None:
    with visiting(account) as link:
        look_around(account, link)
    IServAccount.objects.filter(id=account.id).update(**{name: getattr(account, name) for name in FACTS})


def look_around(account: IServAccount, link: Link) -> None:
    """Sets the account's FACTS, and does not save them."""
    dashboard = Document(checked(link.get(DASHBOARD)))
    urls = {dashboard.link(anchor): line(anchor) for anchor in dashboard.tree.css("a[href]")}
    paths = [url.partition("?")[0].partition("#")[0].split("/") for url in urls if url.startswith(DASHBOARD)]
    account.segments = known_segments({path[2] for path in paths})
    account.features = offered_modules(account.segments)
    plans = (url for url, text in urls.items() if "vertretungsplan" in f"{url} {text}".casefold())
    plan = next(plans, "/iserv/plan/" if any(path[2] == "plan" for path in paths) else "")
    account.plan_url = (account.origin + plan if plan.startswith("/") else plan)[:500]
    name, address = _person(link)
    account.display_name = one_line(name)[:200] or account.display_name
    account.address = address[:254] or account.address or f"{account.username}@{link.browser.origin.host}"
    account.checked_at = timezone.now()


def _person(link: Link) -> tuple[str, str]:
    """A school may show neither page, and the login works all the same."""
    try:
        with suppress(KeyError):
            response = link.get("/iserv/account/my")
            person = identity(Document(response)) if response.is_success else {}
            return person["name"], person["address"]
        me = json_of(link.get("/iserv/dieschulapp/api/1.0/users/me", headers=ACCEPT_JSON), Json)
        return str(me.get("displayname") or ""), ""
    except LoginRefused:
        raise
    except Refusal:
        return "", ""
