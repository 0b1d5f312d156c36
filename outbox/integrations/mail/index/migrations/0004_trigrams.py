"""On PostgreSQL, an index for substring filters, and cheaper writes."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

COLUMNS = "subject_folded gin_trgm_ops, from_folded gin_trgm_ops, to_folded gin_trgm_ops"


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        editor.execute(f"CREATE INDEX email_trigrams ON mailindex_email USING gin ({COLUMNS})")
        editor.execute("ALTER INDEX words_words SET (gin_pending_list_limit = 16384)")
        editor.execute("ALTER TABLE mailindex_words ALTER tokens SET STORAGE EXTERNAL")  # not compressed
        # With room in its page, a row's new flags need no new index entries.
        editor.execute("ALTER TABLE mailindex_email SET (fillfactor = 70)")


def drop(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute("DROP INDEX IF EXISTS email_trigrams")


class Migration(migrations.Migration):
    dependencies = [("mailindex", "0003_tuning")]
    operations = [migrations.RunPython(create, drop)]
