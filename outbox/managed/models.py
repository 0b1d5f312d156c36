from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Membership, Record
from ironbrain.events.log import record


class Managed(Record):
    """Private to one member, and gone when they leave."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    external_id = models.CharField(max_length=200, blank=True)
    enabled = models.BooleanField(default=True)
    problem = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        constraints = (
            models.UniqueConstraint(
                fields=["membership", "external_id"], condition=~Q(external_id=""), name="one_%(class)s_per_external_id"
            ),
        )

    def __str__(self) -> str:
        return self.name

    @property
    def owner(self) -> Caller:
        return Caller(self.membership)

    def log(self, type: str, subject: Record | None = None, by: Caller | None = None, **data: Any) -> None:
        who, about = by or self.membership.organization_id, subject or self
        record(type, by=who, subject=about.id, concerns=self.membership.person_id, **data)
