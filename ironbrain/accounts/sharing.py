"""Sharing, passing on and removing a connected account. Callers get the account from `access_own_account`."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Membership, Permission, Person, Share
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record

passed_on = Signal()
"""Sent inside the transaction, with `account` and `previous_owner_id`: what is kept by owner has to follow."""


def colleagues(account: ConnectedAccount) -> QuerySet[Membership]:
    members = Membership.objects.filter(organization_id=account.organization_id).exclude(person_id=account.owner_id)
    return members.select_related("person").order_by("person__email")


@transaction.atomic
def share_account(caller: Caller, account: ConnectedAccount, member: Membership, level: str) -> None:
    account.shares.update_or_create(membership=member, defaults={"level": level})
    record("account.shared", by=caller, subject=account.id, person=str(member.person_id), level=level)


@transaction.atomic
def stop_sharing(caller: Caller, account: ConnectedAccount, membership_id: UUID) -> None:
    if share := account.shares.filter(membership_id=membership_id).first():
        share.delete()
        record("account.unshared", by=caller, subject=account.id, person=str(share.membership.person_id))


@transaction.atomic
def remove_account(caller: Caller, account: ConnectedAccount) -> None:
    account_id = account.id
    account.delete()
    record("account.removed", by=caller, subject=account_id, kind=account.kind)


def heir_of(account: ConnectedAccount, *, removed_by: Person) -> Membership | None:
    """The approver of longest standing, or else the user. But no user rises to owner by removing the owner."""
    shares = account.shares.select_related("membership__person").order_by("created_at")
    shares = shares.exclude(level=Share.Level.USER, membership__person=removed_by)
    ranked = sorted(shares, key=lambda share: share.level != Share.Level.APPROVER)
    return next((share.membership for share in ranked if _may_own(share.membership)), None)


def _may_own(member: Membership) -> bool:
    return member.may(Permission.CONNECT) and member.person.is_active


@transaction.atomic
def pass_on(caller: Caller, account: ConnectedAccount, heir: Membership) -> None:
    previous = account.owner_id
    if not ConnectedAccount.objects.filter(id=account.id, owner=previous).update(owner=heir.person):
        raise Refusal("conflict", _("This account has just passed to someone else."))
    account.owner = heir.person
    account.shares.filter(membership=heir).delete()
    passed_on.send(ConnectedAccount, account=account, previous_owner_id=previous)
    record("account.passed_on", by=caller, subject=account.id, person=str(heir.person_id))


@transaction.atomic
def hand_over(caller: Caller, account: ConnectedAccount, membership_id: UUID) -> None:
    """The owner chooses the next one, and stays an approver."""
    share = account.shares.filter(membership_id=membership_id).first()
    if share is None or not _may_own(share.membership):
        raise Refusal(
            "conflict", _("The new owner must share this account, and have a role that may connect accounts.")
        )
    account.shares.create(membership=caller.membership, level=Share.Level.APPROVER)
    pass_on(caller, account, share.membership)
