"""Client metadata (RFC 7591), cut down to what this server offers. Major clients list more than they need."""

from datetime import timedelta
from typing import Annotated

from django.utils import timezone
from oauth2_provider.generators import generate_client_secret
from oauth2_provider.models import Application
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from ironbrain.accounts.oauth import redirects
from ironbrain.accounts.oauth.config import AUTH_METHODS, GRANT_TYPES
from ironbrain.accounts.oauth.models import Authorization

MAX_METADATA_BYTES = 16 * 1024
REGISTRATIONS_A_MINUTE = 60
UNUSED_CLIENT_LIFETIME = timedelta(days=2)
MOST_UNUSED_CLIENTS = 1000


class ClientMetadata(BaseModel):
    client_name: str | None = None
    redirect_uris: list[str]
    grant_types: list[str] = GRANT_TYPES
    token_endpoint_auth_methods_supported: Annotated[list[str], Field(exclude=True)] = []
    token_endpoint_auth_method: str = "client_secret_basic"

    @field_validator("client_name")
    @classmethod
    def _visible_name(cls, name: str | None) -> str | None:
        return "".join(filter(str.isprintable, " ".join((name or "").split())))[:100].strip() or None

    @field_validator("redirect_uris")
    @classmethod
    def _acceptable_uris(cls, uris: list[str]) -> list[str]:
        # A client that lists one we cannot use still works through the others.
        if acceptable := list(filter(redirects.is_acceptable, uris)):
            return acceptable
        raise ValueError(redirects.RULE)

    @field_validator("grant_types")
    @classmethod
    def _code_grant_only(cls, grant_types: list[str]) -> list[str]:
        if "authorization_code" not in grant_types:
            raise ValueError("Only authorization_code is offered: every token needs a person's consent.")
        return GRANT_TYPES

    @field_validator("token_endpoint_auth_method")
    @classmethod
    def _offered_method(cls, method: str, info: ValidationInfo) -> str:
        if method in AUTH_METHODS:
            return method
        if "none" in info.data.get("token_endpoint_auth_methods_supported", ()):
            return "none"
        raise ValueError(f"Use one of {', '.join(AUTH_METHODS)}.")


def save_client(client: Application) -> str:
    """Returns the new secret of a confidential client. Only its hash is kept."""
    secret: str = generate_client_secret()
    client.client_secret = secret
    client.authorization_grant_type = Application.GRANT_AUTHORIZATION_CODE
    client.save()
    return secret if client.client_type == Application.CLIENT_CONFIDENTIAL else ""


def register_client(metadata: ClientMetadata) -> dict[str, object]:
    public = metadata.token_endpoint_auth_method == "none"
    client = Application(
        name=metadata.client_name or "",
        redirect_uris=" ".join(metadata.redirect_uris),
        client_type=Application.CLIENT_PUBLIC if public else Application.CLIENT_CONFIDENTIAL,
        registration_source=Application.RegistrationSource.DCR,
    )
    secret = save_client(client)
    return {
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
        **metadata.model_dump(exclude_none=True),
        "response_types": ["code"],
    }


def too_many_registrations() -> bool:
    """Counted for the whole server: behind a tunnel, all callers have the same address."""
    latest = Application.objects.order_by("-id").values_list("created", flat=True)
    oldest = latest[REGISTRATIONS_A_MINUTE - 1 :].first()
    return oldest is not None and oldest > timezone.now() - timedelta(minutes=1)


def prune_clients() -> None:
    """Forgets clients that registered themselves and that nobody ever allowed: strangers must not fill the disk."""
    self_registered = Application.objects.exclude(registration_source=Application.RegistrationSource.MANUAL)
    unused = self_registered.exclude(client_id__in=Authorization.objects.values("client_id"))
    recent = unused.filter(updated__gte=timezone.now() - UNUSED_CLIENT_LIFETIME)
    unused.exclude(id__in=recent.order_by("-id").values("id")[:MOST_UNUSED_CLIENTS]).delete()
