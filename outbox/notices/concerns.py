"""What needs a member right now. Asked when an event is read, and again just before they are told."""

from typing import Any

from django.db.models import Q, QuerySet

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Membership, Permission
from outbox.access import approved_by, is_waiting, visible_actions
from outbox.models import Action, Status
from outbox.notices.models import Topic


def concerns(member: Membership, topic: str) -> QuerySet[Any]:
    if topic == Topic.ACTION:
        return _actions(member)
    owned = ConnectedAccount.objects.filter(owner=member.person_id, organization=member.organization_id)
    return owned.exclude(problem="") if topic == Topic.LOGIN else owned


def _actions(member: Membership) -> QuerySet[Action]:
    if not member.may(Permission.DECIDE):
        return Action.objects.none()
    waits_for_a_colleague = Q(approved_by(member.person_id), approvers__gt=1, asked_because="")
    return visible_actions(Caller(member)).filter((is_waiting() & ~waits_for_a_colleague) | Q(status=Status.UNKNOWN))
