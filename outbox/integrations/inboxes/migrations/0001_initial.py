import uuid

import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0002_second_factor_and_language"),
        ("outbox", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Email",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("digest", models.CharField(max_length=64)),
                ("external_id", models.CharField(blank=True, max_length=200)),
                ("mail_id", models.CharField(blank=True, help_text="Its id in the mail index.", max_length=60)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("received", "Received"),
                            ("filtered", "Filtered"),
                            ("processing", "Processing"),
                            ("processed", "Processed"),
                            ("failed", "Failed"),
                        ],
                        default="received",
                        max_length=10,
                    ),
                ),
                (
                    "filtered_as",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("sender", "The inbox does not take mail from this sender."),
                            ("recipient", "The inbox does not take mail to these recipients."),
                            ("own_mail", "It is your own mail."),
                            ("automatic_reply", "It is an automatic reply or a bounce."),
                            ("loop", "Its thread already has three messages that were sent without asking."),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "unasked",
                    models.PositiveIntegerField(default=0, help_text="The letters sent without asking that led to it."),
                ),
                (
                    "deleted",
                    models.BooleanField(default=False, help_text="The row stays, so that it is not taken in again."),
                ),
                (
                    "membership",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.membership",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "email",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="inboxes.email",
                    ),
                ),
                ("heading", models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ("text", models.TextField()),
                ("raw", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Inbox",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=100)),
                ("external_id", models.CharField(blank=True, max_length=200)),
                ("enabled", models.BooleanField(default=True)),
                ("problem", models.TextField(blank=True)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("mailbox", models.TextField(blank=True)),
                ("senders", models.JSONField(default=list)),
                ("recipients", models.JSONField(default=list)),
                ("uid_validity", models.BigIntegerField(default=0)),
                (
                    "next_uid",
                    models.BigIntegerField(default=0, help_text="All mail before it was taken in, or is backlog."),
                ),
                (
                    "renumbered_below",
                    models.BigIntegerField(default=0, help_text="Below it, only the time of arrival tells backlog."),
                ),
                ("watched_since", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "account",
                    models.ForeignKey(
                        help_text="Empty: mail is only submitted.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.connectedaccount",
                    ),
                ),
                (
                    "membership",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.membership"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "inboxes",
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="email",
            name="inbox",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="emails", to="inboxes.inbox"
            ),
        ),
        migrations.CreateModel(
            name="BuiltInAgent",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=100)),
                ("external_id", models.CharField(blank=True, max_length=200)),
                ("enabled", models.BooleanField(default=True)),
                ("problem", models.TextField(blank=True)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "provider",
                    models.CharField(
                        choices=[
                            ("openai", "OpenAI-compatible, such as Ollama or llama.cpp"),
                            ("anthropic", "Anthropic"),
                        ],
                        max_length=10,
                    ),
                ),
                ("base_url", models.TextField()),
                ("model", models.CharField(max_length=200)),
                ("sealed_key", models.TextField(blank=True)),
                ("prompt", models.TextField()),
                ("prompt_version", models.PositiveIntegerField(default=0)),
                ("max_steps", models.PositiveIntegerField()),
                ("max_tokens", models.PositiveIntegerField()),
                ("max_runs_per_day", models.PositiveIntegerField()),
                (
                    "agent",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="built_in", to="accounts.agent"
                    ),
                ),
                (
                    "membership",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.membership"
                    ),
                ),
                ("inboxes", models.ManyToManyField(related_name="agents", to="inboxes.inbox")),
            ],
            options={
                "verbose_name": "built-in agent",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Prompt",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField()),
                ("text", models.TextField()),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="prompts",
                        to="inboxes.builtinagent",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("mail_id", models.CharField(blank=True, max_length=60)),
                ("is_trial", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting", "Waiting to read"),
                            ("succeeded", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Its next attempt, or the end of its lease."
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("prompt_version", models.PositiveIntegerField(null=True)),
                ("scopes", models.JSONField(default=list)),
                ("account_ids", models.JSONField(default=list, help_text="Those that it could read.")),
                (
                    "conversation",
                    models.TextField(blank=True, help_text="Kept for a retry, and erased when the run ends."),
                ),
                ("transcript", models.JSONField(default=list)),
                ("steps", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("error", models.JSONField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "email",
                    models.ForeignKey(
                        help_text="A trial needs none.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="inboxes.email",
                    ),
                ),
                (
                    "held_read",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="outbox.action"
                    ),
                ),
                (
                    "membership",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.membership",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunAction",
            fields=[
                (
                    "action",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="run_link",
                        serialize=False,
                        to="outbox.action",
                    ),
                ),
                ("call", models.CharField(help_text="The step, and the call's place in it.", max_length=20)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="inboxes.run",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="inbox",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("membership", "external_id"),
                name="one_inbox_per_external_id",
            ),
        ),
        migrations.AddIndex(
            model_name="email",
            index=models.Index(fields=["inbox", "-created_at", "-id"], name="email_stream"),
        ),
        migrations.AddIndex(
            model_name="email",
            index=models.Index(fields=["membership", "-created_at", "-id"], name="email_history"),
        ),
        migrations.AddConstraint(
            model_name="email",
            constraint=models.UniqueConstraint(fields=("inbox", "digest"), name="taken_in_once"),
        ),
        migrations.AddConstraint(
            model_name="email",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("inbox", "external_id"),
                name="one_email_per_external_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="builtinagent",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("membership", "external_id"),
                name="one_builtinagent_per_external_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="prompt",
            constraint=models.UniqueConstraint(fields=("agent", "version"), name="one_prompt_per_version"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["membership", "-created_at", "-id"], name="run_history"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "started_at"], name="run_started"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "agent", "due_at"], name="run_due"),
        ),
        migrations.AddConstraint(
            model_name="runaction",
            constraint=models.UniqueConstraint(fields=("run", "call"), name="one_action_per_call"),
        ),
    ]
