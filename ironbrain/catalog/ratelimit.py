"""Calls a minute per agent, counted in windows that follow the clock."""

import time
from contextlib import suppress
from functools import cache
from typing import Any

from django.conf import settings
from django.core.cache import caches

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal

WINDOW = 60


def count(name: str) -> int:
    """Counts one more for `name` in this minute."""
    key = f"rate:{name}:{int(time.time() // WINDOW)}"
    if settings.REDIS_URL:
        with suppress(Exception):  # Redis is down, which must not stop calls: each process counts for itself meanwhile.
            return _count_in_redis(key)
    local = caches["local"]
    return 1 if local.add(key, 1, 2 * WINDOW) else local.incr(key)


def spend(caller: Caller) -> None:
    caller.calls_this_minute = count(str((caller.agent or caller.person).id))
    if caller.calls_this_minute > settings.RATE_LIMIT:
        wait = seconds_left()
        raise Refusal(
            "rate_limited",
            f"The limit of {settings.RATE_LIMIT} calls a minute is reached.",
            f"Try again in {wait} seconds.",
        )


def headers(caller: Caller) -> dict[str, str]:
    """The fields of draft-ietf-httpapi-ratelimit-headers, once a call was counted."""
    if not caller.calls_this_minute:
        return {}
    remaining, wait = settings.RATE_LIMIT - caller.calls_this_minute, seconds_left()
    fields = {
        "RateLimit-Policy": f'"agent";q={settings.RATE_LIMIT};w={WINDOW}',
        "RateLimit": f'"agent";r={max(remaining, 0)};t={wait}',
    }
    return fields | {"Retry-After": str(wait)} if remaining < 0 else fields


def seconds_left() -> int:
    return WINDOW - int(time.time() % WINDOW)


def _count_in_redis(key: str) -> int:
    """Django's cache would make a client and two round trips for each count."""
    counted: int = _redis(settings.REDIS_URL).incr(key)
    if counted == 1:
        _redis(settings.REDIS_URL).expire(key, 2 * WINDOW)
    return counted


@cache
def _redis(url: str) -> Any:
    import redis

    return redis.Redis.from_url(url, **settings.REDIS_TIMEOUTS)
