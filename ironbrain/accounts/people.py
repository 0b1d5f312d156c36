"""People, and their place in an organization."""

from functools import cache
from uuid import UUID
from zoneinfo import available_timezones

from django.contrib.auth.password_validation import validate_password
from django.db import transaction
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Membership, Organization, Permission, Person, Role
from ironbrain.accounts.sharing import heir_of, pass_on, remove_account
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record


@cache
def time_zones() -> dict[str, str]:
    """Their names, by the lower-case spelling."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def new_person(email: str, password: str, *, name: str = "", time_zone: str = "UTC") -> Person:
    """Checked, and saved by `add_member`: hashing a password is too slow to do inside a transaction."""
    zone = time_zones().get(time_zone.strip().lower().replace(" ", "_"))
    if zone is None:
        raise Refusal("invalid_arguments", f"Unknown time zone {time_zone}.", "Use a name such as Europe/Berlin.")
    person = Person(email=email.strip().lower(), name=name.strip(), time_zone=zone)
    person.full_clean(exclude=["password"], validate_constraints=False)
    validate_password(password, person)
    person.set_password(password)
    return person


@transaction.atomic
def add_member(person: Person, organization: Organization, role: str, *, staff: bool = False) -> Membership:
    """An organization's first member owns it, and the installation's first person may use the Django admin."""
    if staff or not Person.objects.exists():
        person.is_staff = person.is_superuser = True
    person.save()
    if organization._state.adding:
        organization.name = _checked_name(organization.name)
        organization.save()
        role = Role.OWNER
    membership, created = organization.memberships.get_or_create(person=person, defaults={"role": role})
    if not created:
        raise Refusal("conflict", _already_member(person.email))
    record("member.joined", by=Caller(membership), subject=person.id, role=role)
    return membership


def check_not_member(organization: Organization, email: str) -> None:
    if organization.memberships.filter(person__email=email).exists():
        raise Refusal("conflict", _already_member(email))


def _already_member(email: str) -> str:
    return _("%(email)s is already a member.") % {"email": email}


def grantable_roles(membership: Membership) -> list[Role]:
    """The roles that this member may give, and whose holders they may manage."""
    if not membership.may(Permission.MANAGE):
        return []
    return [role for role in Role if role != Role.OWNER or membership.role == Role.OWNER]


def require_rank(caller: Caller, role: str) -> None:
    caller.require(Permission.MANAGE)
    if role not in grantable_roles(caller.membership):
        raise Refusal("forbidden", _("Only an owner can appoint or manage an owner."))


def access_member(caller: Caller, membership_id: UUID) -> Membership:
    """A member whom the caller may manage."""
    member = caller.organization.memberships.select_related("person").filter(id=membership_id).first()
    if member is None:
        raise Refusal("not_found", _("There is no such member."))
    require_rank(caller, member.role)
    return member


@transaction.atomic
def change_role(caller: Caller, member: Membership, role: str) -> None:
    require_rank(caller, role)
    if role != Role.OWNER:
        _keep_an_owner(member)
    member.role = role
    member.save(update_fields=["role"])
    record("member.role_changed", by=caller, subject=member.person_id, role=role)


@transaction.atomic
def remove_member(caller: Caller, member: Membership) -> None:
    """Their shared accounts pass on. Their other accounts, their shares and their agents' access go too."""
    _keep_an_owner(member)
    for account, heir in estate(caller, member):
        if heir:
            pass_on(caller, account, heir)
        else:
            remove_account(caller, account)
    member.organization.invitations.filter(invited_by=member.person, used_at=None).delete()
    Membership.objects.filter(id=member.id).delete()
    record("member.removed", by=caller, subject=member.person_id)


def estate(caller: Caller, member: Membership) -> list[tuple[ConnectedAccount, Membership | None]]:
    """The member's accounts, each with who gets it if the caller removes them."""
    accounts = ConnectedAccount.objects.filter(organization=member.organization, owner=member.person)
    return [(account, heir_of(account, removed_by=caller.person)) for account in accounts.order_by("created_at")]


def _keep_an_owner(member: Membership) -> None:
    # Locked, so that two owners who step down at once do not each count on the other.
    owners = list(member.organization.memberships.filter(role=Role.OWNER).order_by("id").select_for_update())
    if owners == [member]:
        raise Refusal("conflict", _("An organization needs an owner. Make someone else an owner first."))


@transaction.atomic
def rename_organization(caller: Caller, name: str) -> None:
    caller.require(Permission.MANAGE)
    Organization.objects.filter(id=caller.organization.id).update(name=_checked_name(name))
    record("organization.renamed", by=caller, subject=caller.organization.id)


def _checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= 100 or "\0" in name:
        raise Refusal("invalid_arguments", _("An organization needs a name of at most 100 characters."))
    return name


@transaction.atomic
def set_active(person: Person, *, active: bool) -> None:
    Person.objects.filter(id=person.id).update(is_active=active)
    for member in person.memberships.order_by("organization_id"):
        record("member.activated" if active else "member.deactivated", by=member.organization_id, subject=person.id)
