"""Links that set a new password.

Whoever issues a link could use it. The operator can read the database anyway, so their link keeps everything. An
organization's admin must not reach a member's mail, so theirs retires the person, with their accounts and their
Outbox, and puts a new person of the same name in their place.
"""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core import signing
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from ironbrain.accounts import people, second_factor
from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Membership, Person
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record

LIFETIME = timedelta(hours=24)


@dataclass(frozen=True)
class Reset:
    person: Person
    issuer: Membership | None
    removes_second_factor: bool


def link_from_operator(person: Person, *, removes_second_factor: bool = False) -> str:
    """The factor goes only when the link is used, so that the old password alone never opens the account."""
    return _link(person, issuer_id="", removes_second_factor=removes_second_factor)


def link_from_admin(caller: Caller, member: Membership) -> str:
    if not may_reset(caller.membership, member.person):
        raise Refusal("conflict", _("Only the server's operator can reset this person's password."))
    record("member.reset_link_created", by=caller, subject=member.person_id)
    return _link(member.person, issuer_id=str(caller.membership.id))


def may_reset(issuer: Membership, person: Person) -> bool:
    """Only for someone whose password opens nothing outside the issuer's own reach."""
    if person.is_staff or person == issuer.person or not issuer.person.is_active:
        return False
    places = list(person.memberships.values_list("organization_id", "role"))
    return any(places == [(issuer.organization_id, role)] for role in people.grantable_roles(issuer))


def _signer(person: Person) -> signing.TimestampSigner:
    # The old password is part of the signature, so a link works once.
    return signing.TimestampSigner(salt=f"reset:{person.id}:{person.password}", sep="~")


def _link(person: Person, issuer_id: str, *, removes_second_factor: bool = False) -> str:
    token = _signer(person).sign_object([issuer_id, removes_second_factor])
    return settings.PUBLIC_URL + reverse("reset-password", args=[person.id, token])


def find(person_id: UUID, token: str) -> Reset | None:
    try:
        person = Person.objects.get(id=person_id, is_active=True)
        issuer_id, removes_second_factor = _signer(person).unsign_object(token, max_age=LIFETIME)
        issuer = Membership.objects.get(id=issuer_id) if issuer_id else None
    except (Person.DoesNotExist, Membership.DoesNotExist, signing.BadSignature):
        return None
    return Reset(person, issuer, removes_second_factor) if issuer is None or may_reset(issuer, person) else None


def complete(reset: Reset, password: str) -> Person:
    """The person who now signs in with that password."""
    person, hashed = reset.person, make_password(password)
    with transaction.atomic():
        if not Person.objects.filter(id=person.id, password=person.password).update(password=hashed):
            raise Refusal("conflict", _("This link has just been used."))
        person.password = hashed
        if reset.removes_second_factor:
            second_factor.remove_all(person)
        if reset.issuer:
            person = _start_afresh(Caller(reset.issuer), person)
        for member in person.memberships.order_by("organization_id"):
            record("member.password_reset", by=member.organization_id, subject=reset.person.id)
    return person


def _start_afresh(issuer: Caller, old: Person) -> Person:
    member = old.memberships.get(organization=issuer.organization)
    people.remove_member(issuer, member)
    Person.objects.filter(id=old.id).update(
        email=f"{old.id}@retired.invalid", name=str(old)[:100], password=make_password(None), is_active=False
    )
    new = Person(email=old.email, name=old.name, time_zone=old.time_zone, language=old.language, password=old.password)
    people.add_member(new, issuer.organization, member.role)
    return new
