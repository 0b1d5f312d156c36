from contextlib import suppress
from uuid import UUID

from ironbrain.catalog.errors import Refusal
from ironbrain.celery import app, every

from . import status
from .models import IServAccount

INTERVAL = 15 * 60


@every(INTERVAL)
def refresh_iserv_accounts() -> None:
    """Keeps sessions alive, finds new modules, and notices a broken login before an agent needs it."""
    for account_id in IServAccount.objects.filter(problem="").values_list("id", flat=True):
        refresh_iserv_account.apply_async([account_id], expires=INTERVAL)


@app.task  # type: ignore[untyped-decorator]
def refresh_iserv_account(account_id: UUID) -> None:
    for account in IServAccount.objects.filter(id=account_id):
        with suppress(Refusal):
            status.refresh(account)
