"""Access tokens, refreshed by one process at a time: a provider may revoke a refresh token that is used twice."""

import time
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from ironbrain.accounts.problems import report_problem
from ironbrain.accounts.providers.clients import TOKEN_TIMEOUT, ConsentEnded, Tokens
from ironbrain.accounts.providers.models import Consent
from ironbrain.accounts.sealing import seal, unseal

LEASE = timedelta(seconds=2 * TOKEN_TIMEOUT)
SPARE_SECONDS = 120


def access_token(grant: Consent, rejected: str = "") -> str:
    """A token that is good now. Pass the one that a server has `rejected` to get another."""
    while True:
        current = type(grant)._default_manager.filter(pk=grant.pk).first()
        if current is None or not current.sealed_access_token:
            raise grant.ended()
        token = unseal(current.sealed_access_token)
        if token != rejected and current.expires_at > timezone.now():
            return token
        if _take_lease(current):
            return _refresh(current)
        time.sleep(0.05)


def sealed_fields(tokens: Tokens) -> dict[str, Any]:
    lifetime = timedelta(seconds=max(tokens.expires_in - SPARE_SECONDS, tokens.expires_in / 2))
    fields = {"sealed_access_token": seal(tokens.access_token), "expires_at": timezone.now() + lifetime}
    return fields | ({"sealed_refresh_token": seal(tokens.refresh_token)} if tokens.refresh_token else {})


def _take_lease(grant: Consent) -> bool:
    now = timezone.now()
    unleased = Q(refreshing_until=None) | Q(refreshing_until__lt=now)
    unchanged = type(grant)._default_manager.filter(pk=grant.pk, sealed_access_token=grant.sealed_access_token)
    return bool(unchanged.filter(unleased).update(refreshing_until=now + LEASE))


def _refresh(grant: Consent) -> str:
    # If the person signs in again meanwhile, those tokens win.
    row = type(grant)._default_manager.filter(pk=grant.pk, sealed_access_token=grant.sealed_access_token)
    try:
        if not grant.sealed_refresh_token:
            raise grant.ended()
        refresh_token = unseal(grant.sealed_refresh_token)
        tokens = grant.request_tokens(grant_type="refresh_token", refresh_token=refresh_token)
        row.update(**sealed_fields(tokens), refreshing_until=None)
    except ConsentEnded as refusal:
        if row.update(sealed_refresh_token="", sealed_access_token="", refreshing_until=None):
            for account in grant.accounts():
                report_problem(account, refusal.message)
        raise
    except Exception:
        row.update(refreshing_until=None)
        raise
    return tokens.access_token
