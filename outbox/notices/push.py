"""Web Push (RFC 8030). pywebpush only encrypts: a browser names the address, so the request has to pass the guard."""

import json
from base64 import urlsafe_b64encode
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.models import Person
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.catalog.errors import Refusal
from ironbrain.stored_text import in_english
from outbox.notices.models import Device, PushKey
from outbox.notices.wording import Message

TIMEOUT = 5
KEPT_SECONDS = 24 * 3600
GONE = (404, 410)


def public_key() -> str:
    """What a browser subscribes with."""
    point = _signer().public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_b64encode(point).decode().rstrip("=")


def _signer() -> Any:
    from py_vapid import Vapid  # type: ignore[import-untyped]

    def new_key() -> str:
        made = Vapid()
        made.generate_keys()
        return seal(made.private_pem().decode())

    row = PushKey.objects.get_or_create(id=1)[0]
    if not row.sealed_key:  # New, or lost with its sealing key.
        PushKey.objects.filter(sealed_key="").update(sealed_key=new_key())
        row.refresh_from_db()
    signer = Vapid.from_pem(unseal(row.sealed_key).encode())
    signer.conf = {"no-strict": True}  # Its check refuses a contact on a host without a dot.
    return signer


def send(person: Person, message: Message) -> None:
    """To each of their devices. Refuses only if it reached none, since a retry would repeat it on the others."""
    content = {"title": message.title, "body": "\n".join(message.lines), "url": message.url, "tag": message.tag}
    payload = json.dumps(content, ensure_ascii=False).encode()
    problems = [_push(device, payload) for device in Device.objects.filter(person=person)]
    if problems and all(problems):
        raise Refusal("connection_failed", problems[0])


def _push(device: Device, payload: bytes) -> str:
    """The problem, if any."""
    row = Device.objects.filter(id=device.id)
    try:
        status = _post(json.loads(unseal(device.sealed_subscription)), payload)
    except Refusal as refusal:
        problem = str(refusal)
    else:
        problem = (
            "" if 200 <= status < 300 else _("The push service answered with status %(status)d.") % {"status": status}
        )
        if status in GONE:
            row.delete()
    row.update(problem=in_english(problem), **({} if problem else {"pushed_at": timezone.now()}))
    return problem


def _post(subscription: dict[str, Any], payload: bytes) -> int:
    from pywebpush import WebPusher  # type: ignore[import-untyped]

    from ironbrain.network.failures import named_failures
    from ironbrain.network.http import http_client

    url = urlsplit(subscription["endpoint"])
    contact = (
        f"mailto:{settings.NOTICE_FROM}"
        if settings.NOTICE_SMTP_URL
        else f"https://{urlsplit(settings.PUBLIC_URL).hostname}"
    )
    headers = _signer().sign(
        {"aud": f"https://{url.netloc}", "sub": contact, "exp": int(timezone.now().timestamp()) + 3600}
    )
    headers |= {"TTL": str(KEPT_SECONDS), "Urgency": "high", "Content-Encoding": "aes128gcm"}
    body = WebPusher(subscription).encode(payload)["body"]
    with named_failures(url.hostname), http_client(timeout=TIMEOUT, max_bytes=10_000) as client:
        return client.post(subscription["endpoint"], content=body, headers=headers).status_code
