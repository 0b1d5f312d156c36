"""The mail module's web API."""

from base64 import b64decode, b64encode
from typing import Any
from urllib.parse import quote

from outbox.integrations.mail.index.content import sandbox

from ..markup import unrecognized
from ..wire.answers import ACCEPT_JSON, Json, json_of, picked, shaped
from .arguments import Mail, Mails
from .call import Call, Found

MAIL_HEADERS = ACCEPT_JSON | {"X-ISERV-CSRF-PROTECTION": "yes pls"}
MAIL_FIELDS = ("subject", "date", "size", "attachmentCount", "read", "flagged", "answered")


def read_mails(call: Call[Mails]) -> Found:
    offset = int(call.part or 0)
    params = {"mailbox[]": _mailbox_id(call.arguments.mailbox), "offset": offset}
    answer = json_of(call.get(f"{_mail_api(call)}/message", MAIL_HEADERS, **params), Json)
    items = [_envelope(entry) for entry in shaped(answer.get("items"), list[Json])]
    total, end = shaped(answer.get("total"), int), offset + len(items)
    return Found({"totalCount": total}, items, onward=str(end) if items and end < total else None)


def read_mail(call: Call[Mail]) -> Found:
    mailbox = quote(_mailbox_id(call.arguments.mailbox), safe="")
    path = f"{_mail_api(call)}/mailbox/{mailbox}/message/{call.arguments.uid}"
    answer = json_of(call.get(path, MAIL_HEADERS), Json)
    content = shaped(answer.get("content"), dict[str, list[Json]])
    if not ({"plain", "rich"} & content.keys()):
        raise unrecognized()
    plain, rich = ([shaped(part.get("content"), str) for part in content.get(kind, ())] for kind in ("plain", "rich"))
    fields = _envelope(shaped(answer.get("envelope"), Json)) | {"attachments": answer.get("attachments") or None}
    return Found(fields, text="\n".join(plain).strip() or "\n".join(map(_rich_text, rich)))


def _rich_text(encoded: str) -> str:
    try:
        return sandbox.html_text(b64decode(encoded).decode(errors="replace")).text
    except (ValueError, sandbox.Unreadable):
        raise unrecognized() from None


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
