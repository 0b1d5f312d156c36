"""A copy of what the mail servers hold. It may live in a database of its own, so no key points out of this app."""

from datetime import UTC, datetime
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

# Rows come and go by the hundred thousand, always under the account's lock, so `store` keeps the keys right itself.
UNCHECKED: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}


class AccountIndex(models.Model):
    """One for each mail account. Writers lock this row."""

    id = models.UUIDField("account", primary_key=True)
    due_at = models.DateTimeField(default=timezone.now)
    leased_until = models.DateTimeField(default=timezone.now)
    synced_at = models.DateTimeField(null=True, help_text="When the worker last found nothing left to do.")
    scanned_at = models.DateTimeField(null=True, help_text="When it last compared all flags, without CONDSTORE.")
    failures = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)
    has_garbage = models.BooleanField(default=False, help_text="Text of removed mail waits to be erased.")

    class Meta:
        verbose_name_plural = "account indexes"

    def __str__(self) -> str:
        return str(self.id)


class Folder(models.Model):
    account = models.ForeignKey(AccountIndex, related_name="folders", **UNCHECKED)
    name = models.TextField()
    separator = models.CharField(max_length=4, blank=True)
    role = models.CharField(max_length=10, blank=True)
    is_view = models.BooleanField(default=False, help_text="It shows other folders' mail, as All Mail does.")
    hidden = models.BooleanField(default=False)
    source = models.TextField(help_text="The server and user that it was read from.")

    # The server's state when the rows were last compared with it.
    uid_validity = models.BigIntegerField(default=0)
    uid_next = models.BigIntegerField(default=0)
    on_server = models.IntegerField(default=0)
    modseq = models.CharField(max_length=20, blank=True)
    listed = models.BooleanField(default=False, help_text="Each of those messages has a row.")
    version = models.BigIntegerField(default=0, help_text="Goes up whenever the rows or the state above change.")

    total = models.IntegerField(default=0)
    unread = models.IntegerField(default=0)
    unseen_on_server = models.IntegerField(default=0)
    pending = models.IntegerField(default=0, help_text="Rows whose message is still to be fetched.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "name"], name="one_folder_per_name")]

    def __str__(self) -> str:
        return f"Folder {self.pk}"


class Message(models.Model):
    """What a message says. On a server with labels, its copies in several folders share one."""

    account = models.ForeignKey(AccountIndex, related_name="+", **UNCHECKED)
    subject = models.TextField()
    sender = models.JSONField()
    to = models.JSONField()
    cc = models.JSONField()
    bcc = models.JSONField()
    reply_to = models.JSONField()
    message_id = models.TextField()
    references = models.JSONField()
    date = models.DateTimeField(null=True)
    attachments = models.JSONField()
    hidden_text = models.BooleanField()
    snippet = models.TextField()
    text = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["account"], name="message_account")]

    def __str__(self) -> str:
        return f"Message {self.pk}"


class Email(models.Model):
    """A message in a folder. Without a folder it is gone, and keeps its id in case the message turns up elsewhere."""

    account = models.ForeignKey(AccountIndex, related_name="+", **UNCHECKED)
    folder = models.ForeignKey(Folder, null=True, related_name="emails", **UNCHECKED)
    uid = models.BigIntegerField()
    arrived = models.BigIntegerField(help_text="INTERNALDATE, in seconds.")
    unread = models.BooleanField()
    flagged = models.BooleanField()
    answered = models.BooleanField()
    draft = models.BooleanField()
    deleted = models.BooleanField()
    gone_at = models.DateTimeField(null=True)

    pending = models.BooleanField(db_default=True)
    withheld = models.BooleanField(db_default=False, help_text="The server did not hand it over; we will ask again.")
    size = models.BigIntegerField(db_default=0)
    fingerprint = models.CharField(max_length=32, db_default="", help_text="A digest of the header and the size.")
    veiled = models.BooleanField(help_text="In a view, and not known to be outside the hidden folders.")
    duplicate = models.BooleanField(db_default=False, help_text="Another folder stands for it in a list of all mail.")

    # Taken from the message, so that a filter scans one narrow index.
    message = models.ForeignKey(Message, null=True, related_name="emails", **UNCHECKED)
    thread = models.BigIntegerField(null=True)
    position = models.BigIntegerField(db_default=0, help_text="Orders the thread.")
    from_me = models.BooleanField(db_default=False)
    bulk = models.BooleanField(db_default=False)
    has_attachment = models.BooleanField(db_default=False)
    awaiting = models.CharField(max_length=4, db_default="", help_text="Who owes the thread a reply: me or them.")
    subject_folded = models.TextField(db_default="")
    from_folded = models.TextField(db_default="")
    to_folded = models.TextField(db_default="")

    class Meta:
        # The index that lists use differs by database; the second migration makes it.
        constraints = [models.UniqueConstraint(fields=["folder", "uid"], name="one_email_per_uid")]
        indexes = [
            models.Index(fields=["folder", "arrived", "uid"], condition=Q(pending=True), name="email_pending"),
            models.Index(fields=["message"], condition=Q(message__isnull=False), name="email_message"),
            models.Index(fields=["thread"], condition=Q(thread__isnull=False), name="email_thread"),
            models.Index(fields=["fingerprint"], name="email_fingerprint"),
            models.Index(fields=["gone_at"], condition=Q(gone_at__isnull=False), name="email_gone"),
        ]

    def __str__(self) -> str:
        return f"Email {self.pk}"

    @property
    def public_id(self) -> str:
        """The digest keeps an old id from naming other mail after the index was rebuilt."""
        return f"m{self.pk:x}-{self.fingerprint[:6]}"

    @property
    def arrived_at(self) -> datetime:
        return datetime.fromtimestamp(self.arrived, UTC)


class ThreadLink(models.Model):
    """Puts a Message-ID that we have seen, or seen referred to, in a thread."""

    id = models.BigIntegerField(primary_key=True, help_text="A digest of the account and the Message-ID.")
    account = models.ForeignKey(AccountIndex, related_name="+", **UNCHECKED)
    thread = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"Link {self.pk}"


def message_of(email: Email) -> Message:
    assert email.message  # `lookup` gives no email without one
    return email.message
