import math
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from ironbrain.celery import app, every
from outbox.integrations.mail.index.models import AccountIndex
from outbox.integrations.mail.index.sync import background, folders
from outbox.integrations.mail.models import MailAccount

WHILE_A_PERSON_WAITS = 2.0


@app.task  # type: ignore[untyped-decorator]
def sync_account(account_id: str) -> None:
    if background.work_on(UUID(account_id)):
        sync_account.delay(account_id)


@every(10)
def sync_due_accounts() -> None:
    background.tidy_up()
    for account_id in background.due().values_list("id", flat=True):
        sync_account.apply_async([str(account_id)], expires=60)


def account_saved(instance: MailAccount, **signal: Any) -> None:
    # The periodic task does the same, so a broker that is down costs only time.
    transaction.on_commit(lambda: _apply_settings(instance), robust=True)


def account_deleted(instance: MailAccount, **signal: Any) -> None:
    account_id = instance.id  # Django clears it
    transaction.on_commit(lambda: _remove(account_id), robust=True)


def finish_removals(**signal: Any) -> None:
    """After `ironbrain erase` there may never be a worker to do it."""
    indexed = set(AccountIndex.objects.values_list("id", flat=True))
    for account_id in indexed - set(MailAccount.objects.values_list("id", flat=True)):
        background.remove(account_id, math.inf)


def _apply_settings(account: MailAccount) -> None:
    if not account.imap_url:
        return _remove(account.id)
    folders.stored(account)
    AccountIndex.objects.filter(id=account.id).update(due_at=timezone.now(), failures=0, problem="")
    sync_account.delay(str(account.id))


def _remove(account_id: UUID) -> None:
    if not background.remove(account_id, WHILE_A_PERSON_WAITS):
        sync_account.delay(str(account_id))
