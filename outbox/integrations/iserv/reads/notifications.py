"""Notifications, and the counts of what is new."""

import re
from typing import Any

from outbox.bounds import read_bound

from ..models import SCHOOL_ZONE
from ..wire.answers import ACCEPT_JSON, Json, json_of, php_map, picked, shaped
from ..wire.link import Link
from .arguments import Notifications
from .call import Call, Found

NOTIFICATIONS = "/iserv/user/api/notifications"
NOTIFICATION_FIELDS = ("id", "type", "title", "message", "content", "groupTitle", "url", "date")


def unread_notifications(link: Link, **params: str) -> list[Json]:
    answer = json_of(link.get(NOTIFICATIONS, params=params or None, headers=ACCEPT_JSON), Json)
    entries = shaped(answer.get("notifications"), list[Json])
    return [picked(entry, NOTIFICATION_FIELDS) | {"id": shaped(entry.get("id"), int)} for entry in entries]


def read_notifications(call: Call[Notifications]) -> Found:
    since = read_bound(call.arguments.since, SCHOOL_ZONE, "since")
    params = {"since": since.astimezone(SCHOOL_ZONE).isoformat(timespec="seconds")} if since else {}
    return Found(items=[_screened(call, entry) for entry in unread_notifications(call.link, **params)])


def _screened(call: Call[Notifications], entry: Json) -> Json:
    """A notification of a mail or an event quotes it."""
    source = f"{entry.get('type')} {entry.get('url')}".lower()
    if any(re.search(rf"\be?{kind}(?![a-z])", source) for kind in call.withheld):
        return picked(entry, ("id", "type", "date")) | {"withheld": True}
    return entry


def read_badges(call: Call[Any]) -> Found:
    return Found({"counts": php_map(call.json(object))})
