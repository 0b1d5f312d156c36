"""A login that stopped working: nobody tries it again until its owner repairs it."""

from django.db import transaction

from ironbrain.accounts.models import ConnectedAccount
from ironbrain.events.log import record
from ironbrain.stored_text import in_english


@transaction.atomic
def report_problem(account: ConnectedAccount, message: str) -> None:
    """Has no effect if the secret was replaced since `account` was loaded: the failure was the old one's."""
    message = in_english(message)
    working = ConnectedAccount.objects.filter(pk=account.id, sealed_secret=account.sealed_secret, problem="")
    if working.update(problem=message):
        account.problem = message
        record("account.login_failed", by=account.organization_id, subject=account.id)
