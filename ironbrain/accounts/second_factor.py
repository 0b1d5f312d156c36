"""Who needs a second factor, and whether a session has shown one. django-allauth does the checking."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import generate_totp_secret
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, UUIDField
from django.http import HttpRequest
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Organization, Permission, Person
from ironbrain.accounts.sealing import seal
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from ironbrain.prepared import Prepared

SHOWN_SESSION_KEY = "second_factor_shown_by"


class Standing(Enum):
    FINE = auto()
    NOT_SHOWN = auto()
    NOT_SET_UP = auto()


def factors() -> QuerySet[Authenticator]:
    """Recovery codes only stand in for a factor, and go with the last one."""
    found: QuerySet[Authenticator] = Authenticator.objects.exclude(type=Authenticator.Type.RECOVERY_CODES)
    return found


def requiring() -> QuerySet[Organization]:
    return Organization.objects.filter(requires_second_factor=True)


_has_and_needs = Prepared(
    lambda person: Person.objects.filter(id=person).values_list(
        Exists(factors().filter(user=OuterRef("id"))), Exists(requiring().filter(memberships__person=OuterRef("id")))
    ),
    person=UUIDField(),
)


def standing(request: HttpRequest, *, in_admin: bool) -> Standing:
    """One organization's demand holds for the whole session, and in the admin, which shows every organization."""
    has_one, needs_one = _has_and_needs(person=request.user.pk)[0]
    if has_one:
        return Standing.FINE if request.session.get(SHOWN_SESSION_KEY) == str(request.user.pk) else Standing.NOT_SHOWN
    return Standing.NOT_SET_UP if needs_one or (in_admin and requiring().exists()) else Standing.FINE


def note_shown(request: HttpRequest, person: Person) -> None:
    # A new key, so that a copy of the cookie from before gains nothing.
    request.session.cycle_key()
    request.session[SHOWN_SESSION_KEY] = str(person.pk)


def may_remove(factor: Authenticator) -> bool:
    has_another = factors().filter(user=factor.user_id).exclude(id=factor.id).exists()
    return has_another or not requiring().filter(memberships__person=factor.user_id).exists()


@transaction.atomic
def set_required(caller: Caller, *, required: bool) -> None:
    caller.require(Permission.MANAGE)
    if required and not factors().filter(user=caller.person).exists():
        raise Refusal("conflict", _("Set up a second factor of your own first, under Security."))
    Organization.objects.filter(id=caller.organization.id).update(requires_second_factor=required)
    record("organization.second_factor_set", by=caller, subject=caller.organization.id, required=required)


def log(person: Person, event: str, **data: Any) -> None:
    for member in person.memberships.order_by("organization_id"):
        record(f"member.{event}", by=member.organization_id, subject=person.id, **data)


@transaction.atomic
def remove_all(person: Person) -> None:
    if Authenticator.objects.filter(user=person).delete()[0]:
        log(person, "second_factor_reset")


def reseal_all(reseal: Callable[[str], str], **_signal: Any) -> None:
    """A lost secret becomes one that nobody knows: without its factor, the password alone would open the account."""
    for row in Authenticator.objects.all():
        for name in row.data.keys() & {"secret", "seed"}:
            row.data[name] = reseal(row.data[name]) or seal(generate_totp_secret())
            row.save(update_fields=["data"])
