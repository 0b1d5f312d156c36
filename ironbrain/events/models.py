from django.db import models
from django.utils import timezone

from ironbrain.accounts.models import Agent, Organization, Person


class Event(models.Model):
    """Something that happened. It holds ids and codes, never content."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="events", db_index=False)
    sequence = models.PositiveBigIntegerField()
    type = models.CharField(max_length=40)
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="events")
    subject = models.UUIDField(null=True, db_index=True, help_text="The action, account or agent it is about.")
    concerns = models.UUIDField(null=True, help_text="The person whose inbox, built-in agent or webhook it is about.")
    data = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["organization", "sequence"], name="one_event_per_sequence"),)

    def __str__(self) -> str:
        return self.type


class Counter(models.Model):
    """An organization's last sequence number."""

    organization = models.OneToOneField(Organization, models.CASCADE, primary_key=True, related_name="+")
    last = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return str(self.last)
