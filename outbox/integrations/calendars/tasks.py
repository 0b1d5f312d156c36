from contextlib import suppress
from uuid import UUID

from ironbrain.catalog.errors import Refusal
from ironbrain.celery import app, every

from .inventory import rediscover
from .models import CalendarAccount
from .sync import refresh_all


@every(15 * 60)
def refresh_calendar_accounts() -> None:
    """Finds new calendars, and keeps the copy that answers during an outage recent."""
    for account_id in CalendarAccount.objects.filter(problem="").values_list("id", flat=True):
        refresh_calendar_account.apply_async([account_id], expires=15 * 60)


@app.task  # type: ignore[untyped-decorator]
def refresh_calendar_account(account_id: UUID) -> None:
    for account in CalendarAccount.objects.filter(id=account_id):
        with suppress(Refusal):
            rediscover(account)
            refresh_all(list(account.calendars.filter(is_shown=True)))
