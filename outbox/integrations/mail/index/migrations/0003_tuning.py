"""On SQLite, a narrow index for each read that goes through a whole folder. On PostgreSQL, better plans."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

INDEXES = {
    "email_senders": "(folder_id, from_folded, arrived, message_id) WHERE NOT deleted AND NOT veiled AND NOT duplicate AND NOT from_me AND message_id IS NOT NULL",
    "email_threads": "(folder_id, awaiting, thread, deleted, veiled, duplicate) WHERE thread IS NOT NULL",
    "email_subjects": "(folder_id, arrived, uid, id, subject_folded, deleted, veiled, duplicate)",
}
# No query gains by statistics of these. They would take most of an ANALYZE, and keep samples of erased mail.
UNSAMPLED = {
    "TABLE mailindex_email": ["subject_folded", "from_folded", "to_folded"],
    "TABLE mailindex_message": [
        "subject",
        "sender",
        '"to"',
        "cc",
        "bcc",
        "reply_to",
        '"references"',
        "attachments",
        "snippet",
        "text",
    ],
    "TABLE mailindex_words": ["tokens"],
    "INDEX words_words": ["1"],
}


def tune(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "sqlite":
        for name, definition in INDEXES.items():
            editor.execute(f"CREATE INDEX {name} ON mailindex_email {definition}")
        return
    # For a list of several folders.
    editor.execute("CREATE INDEX email_newest ON mailindex_email (arrived, uid, id)")
    # Dearer than reading the GIN index's pending list, even for a few hundred messages.
    editor.execute("ALTER FUNCTION mailindex_split COST 2500")
    for relation, columns in UNSAMPLED.items():
        for column in columns:
            editor.execute(f"ALTER {relation} ALTER COLUMN {column} SET STATISTICS 0")


def undo(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for name in (*INDEXES, "email_newest"):
        editor.execute(f"DROP INDEX IF EXISTS {name}")


class Migration(migrations.Migration):
    dependencies = [("mailindex", "0002_search")]
    operations = [migrations.RunPython(tune, undo)]
