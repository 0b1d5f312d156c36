from django.db import models
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import Membership, Organization, Person, Record


class Preferences(models.Model):
    class Wait(models.IntegerChoices):
        NEVER = 0, _("Never")
        TEN_MINUTES = 10, _("After 10 minutes")
        HALF_AN_HOUR = 30, _("After 30 minutes")
        TWO_HOURS = 120, _("After 2 hours")
        A_DAY = 1440, _("After a day")

    person = models.OneToOneField(Person, models.CASCADE, primary_key=True, related_name="+")
    mail_after_minutes = models.PositiveSmallIntegerField(choices=Wait, default=Wait.HALF_AN_HOUR)
    details_in_push = models.BooleanField(default=False)
    details_in_mail = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "preferences"

    def __str__(self) -> str:
        return str(self.person)

    @classmethod
    def of(cls, person: Person) -> "Preferences":
        return cls.objects.filter(person=person).first() or cls(person=person)


class Device(Record):
    """A browser that subscribed to Web Push."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="devices")
    name = models.CharField(max_length=100)
    endpoint_hash = models.CharField(max_length=64, unique=True)
    sealed_subscription = models.TextField()
    pushed_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True, help_text="Why the last push failed.")

    def __str__(self) -> str:
        return str(self.id)


class PushKey(models.Model):
    """The one key by which push services know this installation (VAPID, RFC 8292)."""

    sealed_key = models.TextField()

    def __str__(self) -> str:
        return "VAPID"


class Cursor(models.Model):
    """How far an organization's event log has been read."""

    organization = models.OneToOneField(Organization, models.CASCADE, primary_key=True, related_name="notice_cursor")
    sequence = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.sequence)


class Channel(models.TextChoices):
    PUSH = "push"
    MAIL = "mail"


class Topic(models.TextChoices):
    ACTION = "action", "An action needs a person"
    LOGIN = "login", "An account's login stopped working"
    INHERITED = "inherited", "An account passed to them"


class Notice(models.Model):
    """Something that a member has yet to be told, unless it is over by then."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="+", db_index=False)
    channel = models.CharField(max_length=4, choices=Channel)
    topic = models.CharField(max_length=10, choices=Topic)
    subject = models.UUIDField(help_text="The action or account.")
    due_at = models.DateTimeField(db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["membership", "channel", "topic", "subject"], name="one_notice"),
        )

    def __str__(self) -> str:
        return f"{self.topic} {self.subject}"
