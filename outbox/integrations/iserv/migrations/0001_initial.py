import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0002_second_factor_and_language"),
    ]

    operations = [
        migrations.CreateModel(
            name="IServAccount",
            fields=[
                (
                    "connectedaccount_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="accounts.connectedaccount",
                    ),
                ),
                ("origin", models.URLField(max_length=300, verbose_name="school")),
                ("username", models.CharField(max_length=100, verbose_name="account")),
                ("sealed_session", models.TextField(blank=True, editable=False)),
                ("session_at", models.DateTimeField(blank=True, null=True, verbose_name="session renewed")),
                ("display_name", models.CharField(blank=True, max_length=200)),
                ("address", models.CharField(blank=True, max_length=400, verbose_name="email address")),
                (
                    "segments",
                    models.JSONField(
                        default=list, help_text="What the dashboard links to below /iserv/. Empty: unknown."
                    ),
                ),
                (
                    "plan_url",
                    models.URLField(blank=True, help_text="A substitution plan outside the timetable.", max_length=500),
                ),
                (
                    "checked_at",
                    models.DateTimeField(blank=True, help_text="Emptied by a failure or a new login.", null=True),
                ),
            ],
            options={
                "verbose_name": "IServ account",
            },
            bases=("accounts.connectedaccount",),
        ),
    ]
