"""Sharing and removing a connected account. Callers get the account from `access_own_account`."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Membership
from ironbrain.events.log import record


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
