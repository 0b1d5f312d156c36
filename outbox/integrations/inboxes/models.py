from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import Agent, ConnectedAccount, Membership, Record
from ironbrain.accounts.sealing import unseal
from outbox.managed.models import Managed
from outbox.models import Action


class Inbox(Managed):
    account = models.ForeignKey(
        ConnectedAccount, models.CASCADE, null=True, related_name="+", help_text="Empty: mail is only submitted."
    )
    mailbox = models.TextField(blank=True)
    senders = models.JSONField(default=list)
    recipients = models.JSONField(default=list)

    uid_validity = models.BigIntegerField(default=0)
    next_uid = models.BigIntegerField(default=0, help_text="All mail before it was taken in, or is backlog.")
    renumbered_below = models.BigIntegerField(default=0, help_text="Below it, only the time of arrival tells backlog.")
    watched_since = models.DateTimeField(default=timezone.now)

    class Meta(Managed.Meta):
        verbose_name_plural = "inboxes"


class Email(Record):
    """That a message was taken in. What it says is in the mail index or, if it was submitted, in its Submission."""

    class Status(models.TextChoices):
        RECEIVED = "received", _("Received")
        FILTERED = "filtered", _("Filtered")
        PROCESSING = "processing", _("Processing")
        PROCESSED = "processed", _("Processed")
        FAILED = "failed", _("Failed")

    class Filter(models.TextChoices):
        SENDER = "sender", _("The inbox does not take mail from this sender.")
        RECIPIENT = "recipient", _("The inbox does not take mail to these recipients.")
        OWN = "own_mail", _("It is your own mail.")
        AUTOMATIC = "automatic_reply", _("It is an automatic reply or a bounce.")
        LOOP = "loop", _("Its thread already has three messages that were sent without asking.")

    inbox = models.ForeignKey(Inbox, models.CASCADE, related_name="emails", db_index=False)
    # The inbox's, so that one index orders the mail of all a person's inboxes.
    membership = models.ForeignKey(Membership, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    external_id = models.CharField(max_length=200, blank=True)
    mail_id = models.CharField(max_length=60, blank=True, help_text="Its id in the mail index.")
    status = models.CharField(max_length=10, choices=Status, default=Status.RECEIVED)
    filtered_as = models.CharField(max_length=20, choices=Filter, blank=True)
    unasked = models.PositiveIntegerField(default=0, help_text="The letters sent without asking that led to it.")
    deleted = models.BooleanField(default=False, help_text="The row stays, so that it is not taken in again.")

    class Meta:
        indexes = (
            models.Index(fields=["inbox", "-created_at", "-id"], name="email_stream"),
            models.Index(fields=["membership", "-created_at", "-id"], name="email_history"),
        )
        constraints = (
            models.UniqueConstraint(fields=["inbox", "digest"], name="taken_in_once"),
            models.UniqueConstraint(
                fields=["inbox", "external_id"], condition=~Q(external_id=""), name="one_email_per_external_id"
            ),
        )

    def __str__(self) -> str:
        return str(self.id)


class Submission(models.Model):
    email = models.OneToOneField(Email, models.CASCADE, primary_key=True)
    heading = models.JSONField(encoder=DjangoJSONEncoder)
    text = models.TextField()
    raw = models.BinaryField()

    def __str__(self) -> str:
        return str(self.email_id)


class BuiltInAgent(Managed):
    """It calls as `agent`, which has the same id and holds its scopes and accounts."""

    class Provider(models.TextChoices):
        OPENAI = "openai", _("OpenAI-compatible, such as Ollama or llama.cpp")
        ANTHROPIC = "anthropic", "Anthropic"

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="built_in")
    inboxes = models.ManyToManyField(Inbox, related_name="agents")
    provider = models.CharField(max_length=10, choices=Provider)
    base_url = models.TextField()
    model = models.CharField(max_length=200)
    sealed_key = models.TextField(blank=True)
    prompt = models.TextField()
    prompt_version = models.PositiveIntegerField(default=0)
    max_steps = models.PositiveIntegerField()
    max_tokens = models.PositiveIntegerField()
    max_runs_per_day = models.PositiveIntegerField()

    class Meta(Managed.Meta):
        verbose_name = "built-in agent"

    @property
    def scopes(self) -> list[str]:
        return list(self.agent.scopes)

    @property
    def account_ids(self) -> list[str]:
        return sorted(self.agent.account_ids or ())

    @property
    def inbox_ids(self) -> list[str]:
        return sorted(str(inbox.id) for inbox in self.inboxes.all())

    @property
    def key(self) -> str:
        return unseal(self.sealed_key) if self.sealed_key else ""


class Prompt(Record):
    agent = models.ForeignKey(BuiltInAgent, models.CASCADE, related_name="prompts", db_index=False)
    version = models.PositiveIntegerField()
    text = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["agent", "version"], name="one_prompt_per_version"),)

    def __str__(self) -> str:
        return f"Version {self.version}"


class Run(Record):
    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting to read")
        SUCCEEDED = "succeeded", _("Done")
        FAILED = "failed", _("Failed")

    OPEN = (Status.QUEUED, Status.RUNNING, Status.WAITING)

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    email = models.ForeignKey(Email, models.CASCADE, null=True, related_name="runs", help_text="A trial needs none.")
    mail_id = models.CharField(max_length=60, blank=True)
    is_trial = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    due_at = models.DateTimeField(default=timezone.now, help_text="Its next attempt, or the end of its lease.")
    attempts = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    held_read = models.ForeignKey(Action, models.SET_NULL, null=True, related_name="+")

    prompt_version = models.PositiveIntegerField(null=True)
    scopes = models.JSONField(default=list)
    account_ids = models.JSONField(default=list, help_text="Those that it could read.")
    conversation = models.TextField(blank=True, help_text="Kept for a retry, and erased when the run ends.")
    transcript = models.JSONField(default=list)
    steps = models.PositiveIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    error = models.JSONField(null=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = (
            models.Index(fields=["membership", "-created_at", "-id"], name="run_history"),
            models.Index(fields=["agent", "started_at"], name="run_started"),
            models.Index(fields=["status", "agent", "due_at"], name="run_due"),
        )

    def __str__(self) -> str:
        return str(self.id)

    def get_absolute_url(self) -> str:
        return reverse("inbox-run", args=[self.id])

    @property
    def seconds(self) -> float | None:
        if self.started_at and self.finished_at:
            return round((self.finished_at - self.started_at).total_seconds(), 3)
        return None


class RunAction(models.Model):
    """Written in the action's own transaction, so a run that is resumed knows exactly what it has proposed."""

    action = models.OneToOneField(Action, models.CASCADE, primary_key=True, related_name="run_link")
    run = models.ForeignKey(Run, models.CASCADE, related_name="links", db_index=False)
    call = models.CharField(max_length=20, help_text="The step, and the call's place in it.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["run", "call"], name="one_action_per_call"),)

    def __str__(self) -> str:
        return str(self.action_id)
