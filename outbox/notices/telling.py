"""Sends what is due. One notice that is due takes along all the member's others, which bundles a burst."""

import logging
from datetime import timedelta
from typing import Any

from django.db.models import DateTimeField, F, Q, QuerySet
from django.utils import timezone, translation

from ironbrain.accounts.models import Membership, Person
from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared
from outbox.notices import mail, push, wording
from outbox.notices.concerns import concerns
from outbox.notices.models import Channel, Notice, Preferences

RETRY_AFTER = timedelta(minutes=5)
MOST_ATTEMPTS = 6

logger = logging.getLogger(__name__)
_due = Prepared(
    lambda now: Notice.objects.filter(due_at__lte=now).values_list("membership", "channel", "topic").distinct(),
    now=DateTimeField(),
)


def send_due() -> None:
    for membership_id, channel, topic in _due(now=timezone.now()):
        if member := Membership.objects.select_related("person", "organization").filter(id=membership_id).first():
            _send_bundle(member, channel, topic)


def _send_bundle(member: Membership, channel: str, topic: str) -> None:
    queued = Notice.objects.filter(membership=member, channel=channel, topic=topic)
    # First, so that something already decided does not hurry a younger notice.
    over = ~Q(subject__in=concerns(member, topic).values("id"))
    queued.filter(over | Q(attempts__gte=MOST_ATTEMPTS, due_at__lte=timezone.now())).delete()
    bundle = Notice.objects.filter(id__in=list(queued.values_list("id", flat=True)))
    subjects = concerns(member, topic).filter(id__in=bundle.values("subject")).order_by("created_at")
    if not _claim(bundle):
        return
    try:
        _tell(member, channel, topic, list(subjects))
    except Refusal as refusal:
        logger.warning("A notification by %s was not delivered: %s", channel, refusal)
    else:
        bundle.delete()


def _claim(bundle: QuerySet[Notice]) -> bool:
    """Puts off what is due, which keeps other workers away and is the retry if this one fails or dies."""
    now = timezone.now()
    return bool(bundle.filter(due_at__lte=now).update(due_at=now + RETRY_AFTER, attempts=F("attempts") + 1))


def _tell(member: Membership, channel: str, topic: str, subjects: list[Any]) -> None:
    person, wishes = member.person, Preferences.of(member.person)
    if not subjects or not person.is_active or (channel == Channel.MAIL and not wishes.mail_after_minutes):
        return
    details = wishes.details_in_mail if channel == Channel.MAIL else wishes.details_in_push
    with translation.override(person.usual_language):
        deliver(person, channel, wording.message(member, topic, subjects, details=details))


def deliver(person: Person, channel: str, message: wording.Message) -> None:
    (mail.send if channel == Channel.MAIL else push.send)(person, message)
