"""Holding the keys against the data, and changing them."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from ironbrain import keys
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.catalog.errors import Refusal
from ironbrain.server.models import Installation
from ironbrain.server.signals import keys_rotated

PROOF = "ironbrain"
LOST = "Its secret was lost with the installation's key."


def check_keys() -> None:
    """New data takes on the present keys. Old data is refused with any others."""
    proof = Installation.objects.get_or_create(id=1, defaults=_proof())[0]
    check_proof(proof.sealed_proof, proof.signature)


def check_proof(sealed_proof: str, signature: str) -> None:
    if not opens(sealed_proof):
        raise CommandError(
            f"The data was sealed with another key than {keys.SEALING.source(settings.DATA_DIR)}. Put the right one "
            "back. If it is lost for good, `ironbrain rotatekeys --forget-secrets` drops the stored passwords."
        )
    if signature != _proof()["signature"]:
        raise CommandError(
            f"The data was stored with another key than {keys.SIGNING.source(settings.DATA_DIR)}. Put the right one "
            "back, or accept this one with `ironbrain rotatekeys`, which signs everyone out."
        )


def rotate(*, forget_secrets: bool) -> int:
    """Seals every secret with the first key, and says how many. A key in the data folder is replaced by a new one.

    The old key stays in its file until the last secret is sealed anew, so that a crash loses nothing.
    """
    if not forget_secrets and (proof := Installation.objects.first()):
        check_proof(proof.sealed_proof, _proof()["signature"])
    own_sealing, own_signing = (not os.environ.get(key.variable) for key in (keys.SEALING, keys.SIGNING))
    if own_sealing:
        _use_sealing_keys([keys.SEALING.generate(), *settings.SEALING_KEYS])
    count = reseal_all(forget_secrets=forget_secrets)
    if own_signing:
        settings.SECRET_KEY = keys.SIGNING.generate()
        keys.SIGNING.store(settings.DATA_DIR, settings.SECRET_KEY)
    accept_keys()
    if own_sealing:
        _use_sealing_keys(settings.SEALING_KEYS[:1])
    return count


def reseal_all(*, forget_secrets: bool) -> int:
    def reseal(sealed: str) -> str:
        return "" if forget_secrets and not opens(sealed) else seal(unseal(sealed))

    count = sum(_reseal_column(rows, column, reseal) for rows, column in _sealed_columns())
    keys_rotated.send(None, reseal=reseal)
    return count


def accept_keys() -> None:
    Installation.objects.update_or_create(id=1, defaults={**_proof(), "keys_changed_at": timezone.now()})


def _proof() -> dict[str, str]:
    return {"sealed_proof": seal(PROOF), "signature": salted_hmac(PROOF, PROOF, algorithm="sha256").hexdigest()}


def opens(sealed: str) -> bool:
    try:
        unseal(sealed)
    except Refusal:
        return False
    return True


def _use_sealing_keys(sealing_keys: list[str]) -> None:
    keys.SEALING.store(settings.DATA_DIR, ",".join(sealing_keys))
    settings.SEALING_KEYS = sealing_keys


def _sealed_columns() -> Iterator[tuple[QuerySet[Any], str]]:
    for model in apps.get_models():
        for field in model._meta.local_concrete_fields:
            if field.name.startswith("sealed_") and model is not Installation:
                yield model._base_manager.exclude(**{field.name: ""}), field.name


def _reseal_column(rows: QuerySet[Any], column: str, reseal: Callable[[str], str]) -> int:
    lost = {"problem": LOST} if issubclass(rows.model, ConnectedAccount) else {}
    count = 0
    for key in list(rows.values_list("pk", flat=True)):
        row = rows.filter(pk=key)
        with transaction.atomic():  # A running server may be renewing this very token.
            for sealed in map(reseal, row.select_for_update().values_list(column, flat=True)):
                row.update(**{column: sealed}, **({} if sealed else lost))
                count += bool(sealed)
    return count
