import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0002_second_factor_and_language"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Cursor",
            fields=[
                (
                    "organization",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="notice_cursor",
                        serialize=False,
                        to="accounts.organization",
                    ),
                ),
                ("sequence", models.PositiveBigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Preferences",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "mail_after_minutes",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "Never"),
                            (10, "After 10 minutes"),
                            (30, "After 30 minutes"),
                            (120, "After 2 hours"),
                            (1440, "After a day"),
                        ],
                        default=30,
                    ),
                ),
                ("details_in_push", models.BooleanField(default=False)),
                ("details_in_mail", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name_plural": "preferences",
            },
        ),
        migrations.CreateModel(
            name="PushKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed_key", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Device",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("name", models.CharField(max_length=100)),
                ("endpoint_hash", models.CharField(max_length=64, unique=True)),
                ("sealed_subscription", models.TextField()),
                ("pushed_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True, help_text="Why the last push failed.")),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="devices", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("channel", models.CharField(choices=[("push", "Push"), ("mail", "Mail")], max_length=4)),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("action", "An action needs a person"),
                            ("login", "An account's login stopped working"),
                            ("inherited", "An account passed to them"),
                        ],
                        max_length=10,
                    ),
                ),
                ("subject", models.UUIDField(help_text="The action or account.")),
                ("due_at", models.DateTimeField(db_index=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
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
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("membership", "channel", "topic", "subject"), name="one_notice")
                ],
            },
        ),
    ]
