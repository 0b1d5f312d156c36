"""Turns events into notices. It follows the log from a worker, so proposing an action pays nothing for it."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, Max, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from ironbrain.accounts.models import Membership
from ironbrain.events.models import Counter, Event
from ironbrain.prepared import Prepared
from outbox.notices.concerns import concerns
from outbox.notices.models import Channel, Cursor, Device, Notice, Preferences, Topic

EVENTS = {
    Topic.ACTION: ["action.proposed", "action.endorsed", "action.asked_again", "action.unknown"],
    Topic.LOGIN: ["account.login_failed"],
    Topic.INHERITED: ["account.passed_on"],
}
# The rest of a burst arrives meanwhile, and someone who is watching the Outbox has time to decide.
PUSH_DELAY = timedelta(seconds=5)
PUSH_GAP = timedelta(minutes=1)

_unread = Prepared(
    lambda: (
        Counter.objects.annotate(read=Coalesce("organization__notice_cursor__sequence", 0))
        .filter(last__gt=F("read"))
        .values_list("organization_id", "read", "last")
    )
)


def read_events() -> None:
    for organization_id, read, last in _unread():
        events = Event.objects.filter(organization=organization_id, sequence__gt=read, sequence__lte=last)
        notices = list(_notices(organization_id, events))
        with transaction.atomic():
            Cursor.objects.get_or_create(organization_id=organization_id)
            if Cursor.objects.filter(organization=organization_id, sequence=read).update(sequence=last):
                Notice.objects.bulk_create(notices, ignore_conflicts=True)


def _notices(organization_id: UUID, events: QuerySet[Event]) -> Iterator[Notice]:
    types = set(events.values_list("type", flat=True).distinct())
    topics = [topic for topic in Topic if types.intersection(EVENTS[topic])]
    members = Membership.objects.filter(organization=organization_id, person__is_active=True)
    for member in members.select_related("person", "organization") if topics else ():
        times = _due_times(member)
        for topic in topics if times else ():
            happened = events.filter(type__in=EVENTS[topic]).values("subject")
            for subject in concerns(member, topic).filter(id__in=happened).values_list("id", flat=True):
                for channel, due_at in times.items():
                    yield Notice(membership=member, channel=channel, topic=topic, subject=subject, due_at=due_at)


def _due_times(member: Membership) -> dict[Channel, datetime]:
    now, times = timezone.now(), {}
    devices = Device.objects.filter(person=member.person)
    if last := devices.aggregate(at=Max(Coalesce("pushed_at", now - PUSH_GAP)))["at"]:
        times[Channel.PUSH] = max(now + PUSH_DELAY, last + PUSH_GAP)
    if settings.NOTICE_SMTP_URL and (minutes := Preferences.of(member.person).mail_after_minutes):
        times[Channel.MAIL] = now + timedelta(minutes=minutes)
    return times
