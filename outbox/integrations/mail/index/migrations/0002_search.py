"""What each database does in its own way: the words of each message, and the index that lists are read from."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

FILTERS = "deleted, veiled, duplicate, unread, flagged, has_attachment, awaiting, thread, message_id"
STATEMENTS = {
    "sqlite": [
        "CREATE VIRTUAL TABLE mailindex_words USING fts5(tokens, tokenize = 'ascii', columnsize = 0)",
        f"CREATE INDEX email_list ON mailindex_email (folder_id, arrived, uid, id, {FILTERS}, subject_folded, from_folded, to_folded)",
    ],
    "postgresql": [
        'CREATE TABLE mailindex_words (rowid bigint PRIMARY KEY, tokens text COLLATE "C" NOT NULL)',
        # The planner does not know that long texts are stored apart. Without the cost, it would rather read them all.
        "CREATE FUNCTION mailindex_split(text) RETURNS text[] LANGUAGE plpgsql IMMUTABLE STRICT COST 500 "
        "AS 'BEGIN RETURN string_to_array($1, '' ''); END'",
        "CREATE INDEX words_words ON mailindex_words USING gin (mailindex_split(tokens))",
        "CREATE INDEX email_list ON mailindex_email (folder_id, arrived, uid, id)",
    ],
}


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


def drop(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute("DROP TABLE mailindex_words")
    editor.execute("DROP INDEX email_list")
    if editor.connection.vendor == "postgresql":
        editor.execute("DROP FUNCTION mailindex_split")


class Migration(migrations.Migration):
    dependencies = [("mailindex", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
