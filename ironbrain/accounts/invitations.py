"""One-time links, the only way in: sign-up is closed. Only a hash of each is kept."""

import secrets
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts import people
from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Invitation, Membership, Organization, Permission, Person, Role
from ironbrain.accounts.tokens import hash_token
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record

LIFETIME = timedelta(days=7)


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())


@transaction.atomic
def first_owner_link() -> str | None:
    """While nobody has an account: a link that creates the first owner, in place of any earlier one."""
    if Person.objects.exists():
        return None
    Invitation.objects.filter(organization=None).delete()
    return _create(role=Role.OWNER)[1]


@transaction.atomic
def invite(caller: Caller, email: str, role: str) -> str:
    """The link, which replaces any earlier one for that address."""
    people.require_rank(caller, role)
    email = email.strip().lower()
    people.check_not_member(caller.organization, email)
    caller.organization.invitations.filter(email=email, used_at=None).delete()
    invitation, link = _create(organization=caller.organization, invited_by=caller.person, email=email, role=role)
    record("invitation.created", by=caller, subject=invitation.id, role=role)
    return link


def _create(**fields: Any) -> tuple[Invitation, str]:
    token = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(token_hash=hash_token(token), expires_at=timezone.now() + LIFETIME, **fields)
    return invitation, settings.PUBLIC_URL + reverse("join", args=[token])


@transaction.atomic
def withdraw(caller: Caller, invitation_id: UUID) -> None:
    caller.require(Permission.MANAGE)
    deleted, _counts = open_invitations().filter(organization=caller.organization, id=invitation_id).delete()
    if deleted:
        record("invitation.withdrawn", by=caller, subject=invitation_id)


def find(token: str) -> Invitation | None:
    invitation = open_invitations().filter(token_hash=hash_token(token)).first()
    return invitation if invitation and _still_stands(invitation) else None


def _still_stands(invitation: Invitation) -> bool:
    if invitation.organization is None:
        return not Person.objects.exists()
    inviter = invitation.organization.memberships.filter(person=invitation.invited_by, person__is_active=True).first()
    return inviter is not None and invitation.role in people.grantable_roles(inviter)


@transaction.atomic
def accept(invitation: Invitation, person: Person, organization_name: str = "") -> Membership:
    if invitation.email not in ("", person.email):
        raise Refusal("conflict", _("This invitation is for %(email)s.") % {"email": invitation.email})
    if not open_invitations().filter(id=invitation.id).update(used_at=timezone.now()):
        raise Refusal("conflict", _("This link has just been used or withdrawn."))
    return people.add_member(person, invitation.organization or Organization(name=organization_name), invitation.role)
