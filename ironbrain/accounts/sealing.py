"""Encryption at rest for the secrets that we must be able to use again."""

from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.signing import JSONSerializer
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from ironbrain.catalog.errors import Refusal


def _keys() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in settings.SEALING_KEYS])


def seal(secret: str) -> str:
    return _keys().encrypt(secret.encode()).decode()


def unseal(sealed: str) -> str:
    try:
        return _keys().decrypt(sealed).decode()
    except InvalidToken:
        raise Refusal(
            "missing_config",
            gettext_noop("A stored secret does not open with this installation's key."),
            _("The operator has to restore sealing.key or IRONBRAIN_SEALING_KEYS."),
        ) from None


class SealedSerializer(JSONSerializer):
    """For sessions, which hold an authenticator's secret and a provider's code while these are being set up."""

    def dumps(self, obj: Any) -> bytes:
        return _keys().encrypt(super().dumps(obj))

    def loads(self, data: bytes) -> Any:
        return super().loads(_keys().decrypt(data))
