from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="organization",
            name="requires_second_factor",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="person",
            name="browser_language",
            field=models.CharField(blank=True, help_text="At the last sign-in.", max_length=10),
        ),
        migrations.AddField(
            model_name="person",
            name="language",
            field=models.CharField(
                blank=True, help_text="Empty: the browser's.", max_length=10, verbose_name="language"
            ),
        ),
    ]
