"""The browsers in which a person has turned Web Push on."""

import base64
import json
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from ironbrain.accounts.models import Person
from ironbrain.accounts.sealing import seal
from ironbrain.accounts.tokens import hash_token
from ironbrain.catalog.errors import Refusal
from ironbrain.network.endpoints import ascii_host
from outbox.notices.models import Device

COOKIE = "push_device"
MOST_DEVICES = 10
LONGEST_ENDPOINT = 2048
# In the order in which they have to be tried: Edge also calls itself Chrome, and Chrome Safari.
BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "Safari": "Safari"}
SYSTEMS = {"iPhone": "iPhone", "iPad": "iPad", "Android": "Android", "Mac": "Mac", "Win": "Windows", "Linux": "Linux"}


def of_browser(request: HttpRequest) -> QuerySet[Device]:
    named = request.get_signed_cookie(COOKIE, None)
    return Device.objects.filter(person=request.user.pk, id=named) if named else Device.objects.none()


def subscribe(person: Person, text: str, user_agent: str) -> Device:
    """`text` is the browser's PushSubscription, as JSON."""
    try:
        subscription = _checked(json.loads(text))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = _("The browser's subscription is not valid: it needs an https address and its two keys.")
        raise Refusal("invalid_arguments", message) from None
    endpoint_hash = hash_token(subscription["endpoint"])
    if Device.objects.filter(person=person).exclude(endpoint_hash=endpoint_hash).count() >= MOST_DEVICES:
        raise Refusal(
            "too_large", _("You can have at most %(most)d devices. Remove one first.") % {"most": MOST_DEVICES}
        )
    fields = {"person": person, "name": _name(user_agent), "sealed_subscription": seal(json.dumps(subscription))}
    return Device.objects.update_or_create(endpoint_hash=endpoint_hash, defaults=fields | {"problem": ""})[0]


def _checked(given: Any) -> dict[str, Any]:
    endpoint, keys = given["endpoint"], {name: given["keys"][name] for name in ("p256dh", "auth")}
    url = urlsplit(endpoint)
    public_key, secret = (base64.urlsafe_b64decode(key + "==") for key in keys.values())
    ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), public_key)
    plain = endpoint.isascii() and len(endpoint) <= LONGEST_ENDPOINT and "@" not in url.netloc and url.port != 0
    if url.scheme != "https" or not plain or ":" in ascii_host(url.hostname or ""):
        raise ValueError
    if (len(public_key), len(secret)) != (65, 16):  # RFC 8291, 3.1 and 3.2
        raise ValueError
    return {"endpoint": endpoint, "keys": keys}


def _name(user_agent: str) -> str:
    found = (next((name for mark, name in names.items() if mark in user_agent), "") for names in (BROWSERS, SYSTEMS))
    return ", ".join(filter(None, found))
