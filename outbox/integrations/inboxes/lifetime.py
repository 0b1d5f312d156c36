"""What the operator's retention and restore mean for inboxes."""

from datetime import datetime
from typing import Any

from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_noop

from ironbrain.catalog.errors import Refusal
from ironbrain.server.signals import forget_before, restored

from .agents import runs
from .models import Email, Inbox, Run


@receiver(forget_before)
def forget_old_mail(cutoff: datetime | None, **_: Any) -> None:
    if cutoff:
        Run.objects.filter(finished_at__lt=cutoff).delete()
        Email.objects.filter(created_at__lt=cutoff, runs=None).delete()
        # Without their digests, a folder that is numbered anew would hand those emails over again.
        Inbox.objects.filter(watched_since__lt=cutoff).update(watched_since=cutoff)


@receiver(restored)
def repeat_nothing(**_: Any) -> None:
    """What the backup has not finished, or not yet taken in, may have been dealt with since it was made."""
    message = gettext_noop("A backup was restored while this run was unfinished.")
    runs.stop(Run.objects.all(), Refusal("restored", message))
    Inbox.objects.update(uid_validity=-1, watched_since=timezone.now())
