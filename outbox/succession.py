"""What follows an account to its next owner."""

from typing import Any
from uuid import UUID, uuid4

from django.db.models import Q

from ironbrain.accounts.models import ConnectedAccount
from outbox.kinds import KINDS
from outbox.models import Action, Mode, Rule


def follow_account(account: ConnectedAccount, previous_owner_id: UUID, **_: Any) -> None:
    """Its actions, and the rules that ask or deny. Nothing runs unasked in a person's name by another's rule."""
    Action.objects.filter(account=account.id).update(owner=account.owner_id)
    rules = Rule.objects.filter(organization=account.organization_id, owner=previous_owner_id)
    kinds = ["", *(name for name, kind in KINDS.items() if kind.account_kind == account.kind)]
    applying = rules.filter(Q(account=account.id) | Q(account=None, kind__in=kinds))
    for rule in list(applying.filter(mode__in=[Mode.ASK, Mode.DENY])):
        rule.id, rule.owner_id, rule.account_id = uuid4(), account.owner_id, account.id
        rule.save(force_insert=True)
    rules.filter(account=account.id).delete()
