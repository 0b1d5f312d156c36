import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed_proof", models.TextField(editable=False)),
                ("signature", models.CharField(editable=False, max_length=64)),
                ("keys_changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("worker_seen_at", models.DateTimeField(null=True)),
                (
                    "just_restored",
                    models.BooleanField(default=False, help_text="Nothing may run until the apps have been told."),
                ),
            ],
        ),
    ]
