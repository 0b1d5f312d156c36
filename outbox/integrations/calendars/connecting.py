"""Connecting and repairing an account."""

import re
from collections.abc import Iterator
from contextlib import suppress

import httpx2
from django.db import transaction
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.accounts.providers.models import Grant
from ironbrain.accounts.providers.presets import PRESETS, Preset, preset_for_address
from ironbrain.catalog.errors import Refusal, invalid
from ironbrain.events.log import record
from ironbrain.network import records
from ironbrain.network.addresses import parse_url

from .dav.discovery import discover, find_entrance
from .dav.server import Server
from .inventory import label, own_addresses, store
from .models import KIND, Calendar, CalendarAccount
from .subscriptions import Subscription
from .sync import take_over

LONGEST_LINK = 1500


def connect_caldav(caller: Caller, *, url: str, username: str, password: str) -> CalendarAccount:
    address = read_url(url)
    if address.scheme != "https":
        raise invalid(_("A login is only sent over an encrypted connection."), _("Use an https:// address."))
    if address.userinfo:
        raise invalid(_("The address holds a user name or password."), _("Give them separately."))
    if not username.strip() or not password:
        raise invalid(_("A CalDAV account needs a user name and a password."))
    account = _new_account(caller, url=str(address), username=username.strip())
    account.secret = password
    account.url = find_entrance(Server(account))
    return _connect(caller, account)


def connect_google(caller: Caller, grant: Grant) -> CalendarAccount:
    """Signing in again repairs the account that is there."""
    if grant.provider != "google":
        raise invalid(_("Only Google's calendars connect by signing in."))
    account = grant.calendar_accounts.filter(organization=caller.organization).first()
    if account:
        repair(caller, account, secret="")
        return account
    url = PRESETS["gmail"].caldav_url(grant.address)
    try:
        return _connect(caller, _new_account(caller, url=url, username=grant.address, oauth=grant))
    except Refusal as refusal:
        if refusal.code != "server_refused":
            raise
        hint = _("Allow access to your calendars when Google asks. The operator has to enable Google's CalDAV API.")
        raise Refusal(refusal.code, refusal.message, hint) from None


def server_for(address: str) -> str:
    """The CalDAV server of an email address: a known provider's, or else its domain's own (RFC 6764)."""
    if preset := preset_for_address(address):
        return preset_url(preset, address)
    if "@" not in address:
        raise invalid(_("Choose a provider or give the server's address."))
    domain = read_url(address.rpartition("@")[2]).host
    host, port = records.service("caldavs", domain) or (domain, 443)
    # RFC 6764 8: DNS is not authenticated, so it may not send a password outside the domain.
    if not f".{host.lower()}".endswith(f".{domain}"):
        hint = _("If that is your provider, give it as the server's address.")
        raise invalid(_("%(domain)s names %(host)s as its calendar server.") % {"domain": domain, "host": host}, hint)
    return f"https://{host}:{port}/"


def preset_url(preset: Preset, address: str) -> str:
    if preset.oauth == "google":
        raise invalid(_("Google takes no password for calendars."), _("Sign in with Google, or subscribe by link."))
    if not preset.caldav:
        message = _("%(provider)s has no CalDAV server that we know of.") % {"provider": preset.name}
        raise invalid(message, _("Publish the calendar there, and subscribe to its ICS link."))
    return preset.caldav_url(address.strip())


def _connect(caller: Caller, account: CalendarAccount) -> CalendarAccount:
    host = httpx2.URL(account.url).host
    account.name = label(account.username if "@" in account.username else f"{account.username} ({host})")
    found = discover(Server(account))
    if not found.calendars:
        raise invalid(_("The login works, but there is no calendar."), _("Create one with your provider first."))
    same = Calendar.objects.filter(account__owner=caller.person, account__organization=caller.organization)
    if same.filter(account__username=account.username, url__in=[calendar.url for calendar in found.calendars]).exists():
        raise Refusal("conflict", _("This account is already connected."), _("Change it on its own page."))
    with transaction.atomic():
        account.save()
        store(account, found)
        record("account.connected", by=caller, subject=account.id, kind=KIND)
    return account


def subscribe(caller: Caller, *, url: str, name: str = "") -> CalendarAccount:
    account = _new_account(caller)
    _point_at(account, url)
    others = CalendarAccount.objects.filter(owner=caller.person, organization=caller.organization, username="")
    if any(other.secret == account.secret for other in others.filter(url=account.url)):
        raise Refusal("conflict", _("You already subscribe to this calendar."))
    subscription = Subscription(account)
    listing = subscription.since({})
    account.name = label(name or subscription.title) or subscription.url.host
    account.addresses = own_addresses(account, [])
    with transaction.atomic():
        account.save()
        calendar = account.calendars.create(name=account.name)
        record("account.connected", by=caller, subject=account.id, kind=KIND)
    take_over(calendar, subscription, listing)
    return account


def repair(caller: Caller, account: CalendarAccount, *, secret: str) -> None:
    """Tries a new password, or a subscription's new link, and keeps it if it works."""
    account.problem = ""
    if account.is_subscription:
        _point_at(account, secret)
    else:
        account.secret = secret
    _try(account)
    with transaction.atomic():
        account.save(update_fields=["url", "sealed_secret", "problem"])
        account.calendars.update(state={})
        record("account.login_changed", by=caller, subject=account.id)


def checkup(account: ConnectedAccount) -> Iterator[tuple[str, bool]]:
    own = CalendarAccount.objects.get(id=account.id)
    _try(own)
    yield "ICS link" if own.is_subscription else "CalDAV login", True


def _try(account: CalendarAccount) -> None:
    if account.is_subscription:
        Subscription(account).since({})
    else:
        discover(Server(account))


def read_url(typed: str) -> httpx2.URL:
    text = re.sub(r"(?i)^(webcals?|caldavs?)://", "https://", typed.strip().strip("<>\"'"))
    with suppress(ValueError):
        if len(text) <= LONGEST_LINK:
            return parse_url(text)
    raise invalid(_("This is not a web address."), _("It should look like https://calendar.example.org/."))


def _new_account(caller: Caller, **fields: object) -> CalendarAccount:
    caller.require(Permission.CONNECT)
    return CalendarAccount(owner=caller.person, organization=caller.organization, **fields)


def _point_at(account: CalendarAccount, typed: str) -> None:
    url = read_url(typed)
    if url.userinfo and url.scheme != "https":
        raise invalid(_("A login is only sent over an encrypted connection."), _("Use an https:// address."))
    account.url, account.secret = f"{url.scheme}://{url.netloc.decode()}/", str(url)
