from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import Agent, ConnectedAccount, Organization, Person, Record

LIFETIME = timedelta(days=7)
DEFAULT_THRESHOLD = 0.8


class Status(models.TextChoices):
    PENDING = "pending_freigabe", _("Waiting for approval")
    APPROVED = "approved", _("Approved")
    RUNNING = "running", _("Running")
    UNKNOWN = "unknown", _("Outcome unknown")
    SUCCEEDED = "succeeded", _("Done")
    FAILED = "failed", _("Failed")
    REJECTED = "rejected", _("Rejected")
    CHANGES_REQUESTED = "changes_requested", _("Changes requested")
    EXPIRED = "expired", _("Expired")
    CANCELLED = "cancelled", _("Cancelled")


OPEN_STATUSES = (Status.PENDING, Status.APPROVED, Status.RUNNING, Status.UNKNOWN)


class Mode(models.TextChoices):
    """From the loosest to the strictest."""

    ALLOW_ALWAYS = "AllowAlways", _("Always allow")
    ALLOW_AUTO = "AllowAuto", _("Allow when the agent is confident")
    ASK = "Ask", _("Ask me")
    DENY = "Deny", _("Never")


class Blob(models.Model):
    """Frozen bytes, such as an attachment."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.sha256


class Action(Record):
    """Something an agent wants done. Only `outbox.states` changes its status."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="actions", db_index=False)
    agent = models.ForeignKey(
        Agent, models.RESTRICT, null=True, related_name="actions", db_index=False, help_text="Empty for an undo."
    )
    owner = models.ForeignKey(Person, models.CASCADE, related_name="+", db_index=False, help_text="Of the account.")
    account = models.ForeignKey(
        ConnectedAccount,
        models.SET_NULL,
        null=True,
        related_name="actions",
        db_index=False,
        help_text="Empty once it is removed, and for a read of several.",
    )
    kind = models.CharField(max_length=40)
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    revision = models.PositiveIntegerField(default=1)

    # From the current revision, so that a list needs no other table.
    title = models.TextField()
    summary = models.TextField(blank=True)
    search_text = models.TextField(blank=True, help_text="The start of its content, without case and accents.")
    subject_ids = models.JSONField(default=list)
    quoted_account_ids = models.JSONField(default=list)
    edits = models.JSONField(default=list)
    warnings = models.JSONField(default=list)
    ruling = models.JSONField(default=dict, help_text="The mode that applied, and the rule it came from.")
    approvers = models.PositiveSmallIntegerField(default=1, help_text="How many people have to confirm.")
    blobs = models.ManyToManyField(Blob, related_name="actions")

    rationale = models.TextField(blank=True)
    confidence = models.FloatField(null=True)
    asked_because = models.TextField(blank=True, help_text="Why it waits although a rule or a person allowed it.")
    reason = models.TextField(blank=True, help_text="Why it was rejected or cancelled.")
    duplicate_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, related_name="replacements")
    undoes = models.ForeignKey("self", models.SET_NULL, null=True, related_name="undos")

    due_at = models.DateTimeField(null=True, help_text="The time it was scheduled for, if any.")
    not_before = models.DateTimeField(null=True, help_text="When the next attempt may start.")
    requeue_at = models.DateTimeField(null=True, help_text="When the sweep hands it to the broker.")
    expires_at = models.DateTimeField()
    changed_at = models.DateTimeField(default=timezone.now)

    attempts = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    may_have_happened = models.BooleanField(default=False)
    progress = models.JSONField(default=dict, help_text="What earlier attempts got done.")
    outcomes = models.JSONField(default=list)
    sealed_secret = models.TextField(blank=True, help_text="Entered at approval, and erased when the action ends.")
    result = models.JSONField(null=True)
    output = models.JSONField(default=dict)
    error = models.JSONField(null=True)

    class Meta:
        indexes = (
            models.Index(fields=["organization", "-created_at", "-id"], name="action_history"),
            models.Index(fields=["owner", "organization", "-created_at", "-id"], name="action_by_owner"),
            models.Index(fields=["account", "-created_at", "-id"], name="action_by_account"),
            models.Index(fields=["agent", "-created_at", "-id"], name="action_by_agent"),
            models.Index(fields=["agent", "status", "-created_at", "-id"], name="action_by_agent_status"),
            models.Index(fields=["status", "organization", "-created_at"], name="action_by_status"),
        )

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    @property
    def is_overtime(self) -> bool:
        """Still pending past its expiry, because the sweep has not come by yet."""
        return self.status == Status.PENDING and self.expires_at <= timezone.now()

    @property
    def seconds_until_start(self) -> int:
        return max(int((self.not_before - timezone.now()).total_seconds()), 0) if self.not_before else 0

    @property
    def path(self) -> str:
        return f"/outbox/{self.id}"

    @property
    def review_url(self) -> str:
        return f"{settings.PUBLIC_URL}{self.path}"

    def current_revision(self) -> "Revision":
        return self.revisions.get(number=self.revision)


class Revision(models.Model):
    """The exact content of an action. An edit adds one, and so voids earlier approvals."""

    action = models.ForeignKey(Action, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    # Text, because the digest is over these very characters and PostgreSQL would rewrite JSON.
    content = models.TextField()
    digest = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=64, help_text="Equal for equal proposals.")
    addressing = models.CharField(
        max_length=32, default="", help_text="Equal for the same kind, account and recipients."
    )
    facts = models.JSONField(default=dict)
    editor = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["action", "number"], name="one_revision_per_number"),)
        indexes = (
            models.Index(fields=["fingerprint", "-created_at"], name="revision_by_fingerprint"),
            models.Index(fields=["addressing", "-created_at"], name="revision_by_addressing"),
        )

    def __str__(self) -> str:
        return f"Revision {self.number} of {self.action_id}"

    def save(self, **options: Any) -> None:
        options["force_insert"] = True
        super().save(**options)


class Decision(models.Model):
    class Verdict(models.TextChoices):
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        CHANGES_REQUESTED = "changes_requested", _("Changes requested")

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="decisions")
    verdict = models.CharField(max_length=20, choices=Verdict)
    digest = models.CharField(max_length=64, help_text="Of the content that was decided on.")
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    agent = models.ForeignKey(Agent, models.RESTRICT, null=True, related_name="+", help_text="If a token decided.")
    mode = models.CharField(max_length=20, choices=Mode, blank=True, help_text="If policy decided.")
    rules = models.ManyToManyField("Rule", related_name="+", help_text="Those whose daily cap this counts against.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.verdict}: {self.revision}"


class Rule(Record):
    """A mode for the actions that meet all its conditions. An empty condition holds for every action."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="rules")
    owner = models.ForeignKey(
        Person,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="rules",
        help_text="Empty: the organization's floor.",
    )
    kind = models.CharField(max_length=40, blank=True, help_text="Empty: every kind but reading.")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, blank=True, related_name="+")
    account = models.ForeignKey(ConnectedAccount, models.CASCADE, null=True, blank=True, related_name="rules")
    recipients = models.JSONField(default=list, blank=True, help_text="Addresses and @domains, in lower case.")
    folder = models.CharField(max_length=255, blank=True)
    tool = models.CharField(max_length=255, blank=True)
    target = models.TextField(blank=True, help_text="A place within an account, such as a room, as type:id.")
    target_name = models.TextField(blank=True, help_text="What it was called then. Only the id is matched.")
    no_recipients = models.BooleanField(default=False)

    mode = models.CharField(max_length=20, choices=Mode)
    threshold = models.FloatField(default=DEFAULT_THRESHOLD)
    daily_cap = models.PositiveIntegerField(null=True, blank=True, help_text="Automatic actions in 24 hours.")
    approvers = models.PositiveSmallIntegerField(default=1)

    class Meta:
        constraints = (
            models.CheckConstraint(
                condition=models.Q(approvers=1) | models.Q(approvers=2, mode=Mode.ASK), name="two_approvers_are_asked"
            ),
        )

    def __str__(self) -> str:
        return f"{self.kind or 'Everything'}: {self.mode}"

    @property
    def conditions(self) -> dict[str, Any]:
        agent, account = (value and str(value) for value in (self.agent_id, self.account_id))
        given = {"kind": self.kind, "agent": agent, "account": account, "recipients": self.recipients}
        given |= {name: getattr(self, name) for name in ("no_recipients", "folder", "tool", "target")}
        return {name: value for name, value in given.items() if value}


class Mention(models.Model):
    """An address that stood in a text which an agent read. Only its digest is kept."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    source = models.CharField(max_length=20, help_text="The kind of place that the text is from, such as mail.")
    item = models.CharField(max_length=200, help_text="Its id there.")
    read_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["agent", "digest"], name="one_mention_per_agent"),)

    def __str__(self) -> str:
        return f"{self.source} {self.item}"


class Correspondent(models.Model):
    """Someone whom an action on this account has reached."""

    account = models.ForeignKey(ConnectedAccount, models.CASCADE, related_name="+", db_index=False)
    address = models.CharField(max_length=254)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["account", "address"], name="one_correspondent"),)

    def __str__(self) -> str:
        return f"Correspondent {self.pk}"
