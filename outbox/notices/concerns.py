"""What needs a member right now. Asked when an event is read, and again just before they are told."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Membership, Permission
from outbox.access import visible_actions
from outbox.models import Action, Decision, Status
from outbox.notices.models import Topic


def concerns(member: Membership, topic: str) -> QuerySet[Any]:
    if topic == Topic.ACTION:
        return _actions(member)
    owned = ConnectedAccount.objects.filter(owner=member.person_id, organization=member.organization_id)
    return owned.exclude(problem="") if topic == Topic.LOGIN else owned


def _actions(member: Membership) -> QuerySet[Action]:
    if not member.may(Permission.DECIDE):
        return Action.objects.none()
    own_approval = Decision.objects.filter(
        revision__action=OuterRef("id"),
        revision__number=OuterRef("revision"),
        person=member.person_id,
        verdict=Decision.Verdict.APPROVED,
    )
    waits_for_a_colleague = Q(Exists(own_approval), approvers__gt=1, asked_because="")
    waiting = Q(status=Status.PENDING, expires_at__gt=timezone.now()) & ~waits_for_a_colleague
    return visible_actions(Caller(member)).filter(waiting | Q(status=Status.UNKNOWN))
