"""Notifications, files and the mail API."""

import binascii
from base64 import b64decode, b64encode
from datetime import datetime, time
from typing import Any
from urllib.parse import quote

from outbox.integrations.calendars.typed.times import read_time
from outbox.integrations.mail.index.content.markup import to_text

from ..markup import unrecognized
from ..models import SCHOOL_ZONE
from ..wire.answers import ACCEPT_JSON, Json, json_of, shaped
from ..wire.link import Link
from . import generic
from .arguments import Mail, Mails, Notifications
from .call import Call, Found

NOTIFICATIONS = "/iserv/user/api/notifications"
NOTIFICATION_FIELDS = ("id", "type", "title", "message", "content", "groupTitle", "url", "date")
MAIL_HEADERS = ACCEPT_JSON | {"X-ISERV-CSRF-PROTECTION": "yes pls"}
MAIL_FIELDS = ("subject", "date", "size", "attachmentCount", "read", "flagged", "answered")


def picked(record: Json, names: tuple[str, ...]) -> Json:
    return {name: record[name] for name in names if record.get(name) not in (None, "")}


def read_object(call: Call[Any]) -> Found:
    return Found({"data": call.json(Json)})


def read_array(call: Call[Any]) -> Found:
    return Found(items=call.json(list[Json]))


def php_map(value: Any) -> Json:
    """PHP writes an empty map as an empty array."""
    return {} if value == [] else shaped(value, Json)


def unread_notifications(link: Link, **params: str) -> list[Json]:
    answer = json_of(link.get(NOTIFICATIONS, params=params or None, headers=ACCEPT_JSON), Json)
    entries = shaped(answer.get("notifications"), list[Json])
    return [picked(entry, NOTIFICATION_FIELDS) | {"id": shaped(entry.get("id"), int)} for entry in entries]


def read_notifications(call: Call[Notifications]) -> Found:
    if not call.arguments.since:
        return Found(items=unread_notifications(call.link))
    since = read_time(call.arguments.since, SCHOOL_ZONE, "since", strict=False)
    start = since if isinstance(since, datetime) else datetime.combine(since, time(), SCHOOL_ZONE)
    return Found(items=unread_notifications(call.link, since=start.isoformat()))


def read_badges(call: Call[Any]) -> Found:
    return Found({"counts": php_map(call.json(object))})


def read_quota(call: Call[Any]) -> Found:
    document = call.page()
    for usage in filter(None, document.embedded("script#user-diskusage-data")):
        return Found(
            items=[picked(entry, ("label", "size", "sizeHuman")) or entry for entry in shaped(usage, list[Json])]
        )
    return generic.extract(document, unexpected=True)


def read_mails(call: Call[Mails]) -> Found:
    offset = int(call.part or 0)
    params = {"mailbox[]": _mailbox_id(call.arguments.mailbox), "offset": offset}
    answer = json_of(call.get(f"{_mail_api(call)}/message", MAIL_HEADERS, **params), Json)
    items = [_envelope(entry) for entry in shaped(answer.get("items"), list[Json])]
    total, end = shaped(answer.get("total", 0), int), offset + len(items)
    return Found({"totalCount": total}, items, onward=str(end) if items and end < total else None)


def read_mail(call: Call[Mail]) -> Found:
    mailbox = quote(_mailbox_id(call.arguments.mailbox), safe="")
    path = f"{_mail_api(call)}/mailbox/{mailbox}/message/{call.arguments.uid}"
    answer = json_of(call.get(path, MAIL_HEADERS), Json)
    content = shaped(answer.get("content"), dict[str, list[Json]])
    plain, rich = ([shaped(part.get("content"), str) for part in content.get(kind, ())] for kind in ("plain", "rich"))
    fields = _envelope(shaped(answer.get("envelope"), Json)) | {"attachments": answer.get("attachments") or None}
    return Found(fields, text="\n".join(plain).strip() or "\n".join(map(_rich_text, rich)))


def _rich_text(encoded: str) -> str:
    try:
        return to_text(b64decode(encoded).decode(errors="replace")).text
    except (binascii.Error, ValueError):
        raise unrecognized("this mail") from None


def _mail_api(call: Call[Any]) -> str:
    return f"/iserv/mail/api/v2/account/{quote(call.account.address, safe='')}"


def _mailbox_id(name: str) -> str:
    return b64encode(("INBOX" if name.upper() == "INBOX" else name).encode()).decode().rstrip("=")


def _envelope(entry: Json) -> Json:
    people = {
        role: [{"name": each.get("personal") or None, "address": each.get("bare_address")} for each in listed]
        for role in ("from", "to", "cc")
        if (listed := shaped(entry.get(role) or [], list[Json]))
    }
    return {"uid": shaped(entry.get("id"), Json).get("uid"), **picked(entry, MAIL_FIELDS), **people}
