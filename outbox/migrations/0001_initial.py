import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("sha256", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("kind", models.CharField(max_length=40)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending_freigabe", "Waiting for approval"),
                            ("approved", "Approved"),
                            ("running", "Running"),
                            ("unknown", "Outcome unknown"),
                            ("succeeded", "Done"),
                            ("failed", "Failed"),
                            ("rejected", "Rejected"),
                            ("changes_requested", "Changes requested"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending_freigabe",
                        max_length=20,
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1)),
                ("title", models.TextField()),
                ("summary", models.TextField(blank=True)),
                (
                    "search_text",
                    models.TextField(blank=True, help_text="The start of its content, without case and accents."),
                ),
                ("subject_ids", models.JSONField(default=list)),
                ("quoted_account_ids", models.JSONField(default=list)),
                ("edits", models.JSONField(default=list)),
                ("warnings", models.JSONField(default=list)),
                (
                    "ruling",
                    models.JSONField(default=dict, help_text="The mode that applied, and the rule it came from."),
                ),
                (
                    "approvers",
                    models.PositiveSmallIntegerField(default=1, help_text="How many people have to confirm."),
                ),
                ("rationale", models.TextField(blank=True)),
                ("confidence", models.FloatField(null=True)),
                (
                    "asked_because",
                    models.TextField(blank=True, help_text="Why it waits although a rule or a person allowed it."),
                ),
                ("reason", models.TextField(blank=True, help_text="Why it was rejected or cancelled.")),
                ("due_at", models.DateTimeField(help_text="The time it was scheduled for, if any.", null=True)),
                ("not_before", models.DateTimeField(help_text="When the next attempt may start.", null=True)),
                ("requeue_at", models.DateTimeField(help_text="When the sweep hands it to the broker.", null=True)),
                ("expires_at", models.DateTimeField()),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                ("may_have_happened", models.BooleanField(default=False)),
                ("progress", models.JSONField(default=dict, help_text="What earlier attempts got done.")),
                ("outcomes", models.JSONField(default=list)),
                (
                    "sealed_secret",
                    models.TextField(blank=True, help_text="Entered at approval, and erased when the action ends."),
                ),
                ("result", models.JSONField(null=True)),
                ("output", models.JSONField(default=dict)),
                ("error", models.JSONField(null=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Empty once it is removed, and for a read of several.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="actions",
                        to="accounts.connectedaccount",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Empty for an undo.",
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="actions",
                        to="accounts.agent",
                    ),
                ),
                (
                    "duplicate_of",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="outbox.action"
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="actions",
                        to="accounts.organization",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Of the account.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replacements",
                        to="outbox.action",
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="undos",
                        to="outbox.action",
                    ),
                ),
                ("blobs", models.ManyToManyField(related_name="actions", to="outbox.blob")),
            ],
        ),
        migrations.CreateModel(
            name="Correspondent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("address", models.CharField(max_length=254)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.connectedaccount",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                (
                    "source",
                    models.CharField(help_text="The kind of place that the text is from, such as mail.", max_length=20),
                ),
                ("item", models.CharField(help_text="Its id there.", max_length=200)),
                ("read_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("content", models.TextField()),
                ("digest", models.CharField(max_length=64)),
                ("fingerprint", models.CharField(db_index=True, help_text="Equal for equal proposals.", max_length=64)),
                ("facts", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="outbox.action",
                    ),
                ),
                (
                    "editor",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("kind", models.CharField(blank=True, help_text="Empty: every kind but reading.", max_length=40)),
                (
                    "recipients",
                    models.JSONField(blank=True, default=list, help_text="Addresses and @domains, in lower case."),
                ),
                ("folder", models.CharField(blank=True, max_length=255)),
                ("tool", models.CharField(blank=True, max_length=255)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("AllowAlways", "Always allow"),
                            ("AllowAuto", "Allow when the agent is confident"),
                            ("Ask", "Ask me"),
                            ("Deny", "Never"),
                        ],
                        max_length=20,
                    ),
                ),
                ("threshold", models.FloatField(default=0.8)),
                (
                    "daily_cap",
                    models.PositiveIntegerField(blank=True, help_text="Automatic actions in 24 hours.", null=True),
                ),
                ("approvers", models.PositiveSmallIntegerField(default=1)),
                (
                    "account",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="accounts.connectedaccount",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rules", to="accounts.organization"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty: the organization's floor.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("changes_requested", "Changes requested"),
                        ],
                        max_length=20,
                    ),
                ),
                ("digest", models.CharField(help_text="Of the content that was decided on.", max_length=64)),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("AllowAlways", "Always allow"),
                            ("AllowAuto", "Allow when the agent is confident"),
                            ("Ask", "Ask me"),
                            ("Deny", "Never"),
                        ],
                        help_text="If policy decided.",
                        max_length=20,
                    ),
                ),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        help_text="If a token decided.",
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="decisions", to="outbox.revision"
                    ),
                ),
                (
                    "rules",
                    models.ManyToManyField(
                        help_text="Those whose daily cap this counts against.", related_name="+", to="outbox.rule"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["organization", "-created_at", "-id"], name="action_history"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["owner", "organization", "-created_at", "-id"], name="action_by_owner"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["account", "-created_at", "-id"], name="action_by_account"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["agent", "-created_at", "-id"], name="action_by_agent"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["agent", "status", "-created_at", "-id"], name="action_by_agent_status"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["status", "organization", "-created_at"], name="action_by_status"),
        ),
        migrations.AddConstraint(
            model_name="correspondent",
            constraint=models.UniqueConstraint(fields=("account", "address"), name="one_correspondent"),
        ),
        migrations.AddConstraint(
            model_name="mention",
            constraint=models.UniqueConstraint(fields=("agent", "digest"), name="one_mention_per_agent"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("action", "number"), name="one_revision_per_number"),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.CheckConstraint(
                condition=models.Q(("approvers", 1), models.Q(("approvers", 2), ("mode", "Ask")), _connector="OR"),
                name="two_approvers_are_asked",
            ),
        ),
    ]
