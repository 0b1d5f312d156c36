from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("events", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="event",
            name="concerns",
            field=models.UUIDField(
                help_text="The person whose inbox, built-in agent or webhook it is about.", null=True
            ),
        ),
    ]
