"""Multiplies a synced inbox, on the server and in the index alike. A first sync is the area `mail`'s to measure."""

import os

from django.db import transaction

from outbox.integrations.mail.index import database, store
from outbox.integrations.mail.index.models import Email, Folder, Message

STRIDE = 10**7  # between the ids of one copy and the next
LATER = 2 * 10**9  # Dovecot numbers new files in the order of the time that their name starts with.


def multiply(account, imap, times):
    """The server must not be running, or it would find the files or the rows without the others."""
    inbox = Folder.objects.get(account_id=account.id, role="inbox")
    files = sorted((imap.maildir / "cur").glob("*.lab:2,*"))
    first = inbox.uid_next - len(files)
    for number, file in enumerate(files * (times - 1)):
        os.link(file, file.with_name(f"{LATER + number}.copy:{file.name.partition(':')[2]}"))
    with transaction.atomic(using=database.connection().alias):
        for copy in range(1, times):
            copy_rows(f"folder_id = {inbox.id} AND uid BETWEEN {first} AND {inbox.uid_next - 1}", copy, len(files))
        store.doubt(inbox)
    with imap.client("INBOX") as client:
        last = inbox.emails.latest("uid")
        assert client.fetch(last.uid, "ENVELOPE")[last.uid][b"ENVELOPE"].subject.decode() == last.message.subject


def copy_rows(emails, copy, count):
    """Each copy has messages, words and threads of its own."""
    messages, shift = f"(SELECT message_id FROM mailindex_email WHERE {emails})", copy * STRIDE
    insert("mailindex_message", columns(Message), f"id IN {messages}", id=shift)
    insert("mailindex_words", ["rowid", "tokens"], f"rowid IN {messages}", rowid=shift)
    insert("mailindex_email", columns(Email), emails, id=shift, message_id=shift, thread=shift, uid=copy * count)


def columns(model):
    return [field.column for field in model._meta.concrete_fields]


def insert(table, names, condition, **added):
    quoted = [f'"{name}"' for name in names]
    values = [f'"{name}" + {added[name]}' if name in added else f'"{name}"' for name in names]
    with database.connection().cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({', '.join(quoted)}) SELECT {', '.join(values)} FROM {table} WHERE {condition}"
        )
