"""Ties django-oauth-toolkit's codes and tokens to the agent that a person allowed."""

from typing import Any

from oauth2_provider.models import Application, RefreshToken
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauthlib.common import Request

from ironbrain.accounts.oauth import redirects
from ironbrain.accounts.oauth.models import Authorization
from ironbrain.accounts.oauth.resources import resource_url
from ironbrain.accounts.tokens import hash_token


class Validator(OAuth2Validator):  # type: ignore[misc]
    def validate_redirect_uri(self, client_id: str, redirect_uri: str, request: Request, *args: Any) -> bool:
        return redirects.is_acceptable(redirect_uri) and super().validate_redirect_uri(client_id, redirect_uri, request)

    def validate_scopes(self, *args: Any) -> bool:
        """The consent page decides which scopes are granted, and passes over those it does not know."""
        return True

    def save_authorization_code(self, client_id: str, code: dict[str, str], request: Request, *args: Any) -> None:
        super().save_authorization_code(client_id, code, request)
        Authorization.objects.create(
            agent=request.agent,
            client_id=request.client.client_id,
            code_hash=hash_token(code["code"]),
            resource=request.resource[0],
            redirect_uri=request.redirect_uri,
        )

    def validate_code(self, client_id: str, code: str, client: Application, request: Request, *args: Any) -> bool:
        request.authorization = _lock_live_authorization(code_hash=hash_token(code))
        return request.authorization is not None and super().validate_code(client_id, code, client, request)

    def validate_refresh_token(self, refresh_token: str, client: Application, request: Request, *args: Any) -> bool:
        family = RefreshToken.objects.filter(token_checksum=hash_token(refresh_token)).values("token_family")
        request.authorization = _lock_live_authorization(id__in=family)
        return request.authorization is not None and super().validate_refresh_token(refresh_token, client, request)

    def save_bearer_token(self, token: dict[str, Any], request: Request, *args: Any) -> None:
        super().save_bearer_token(token, request)
        issued = RefreshToken.objects.filter(token_checksum=hash_token(token["refresh_token"]))
        issued.update(token_family=request.authorization.id)

    def _load_application(self, client_id: str | None, request: Request) -> Application | None:
        """PostgreSQL would raise an error at a NUL."""
        return None if "\0" in (client_id or "") else super()._load_application(client_id, request)


def _lock_live_authorization(**lookup: Any) -> Authorization | None:
    """The lock puts two uses of one code or refresh token in order, so that the second is seen as a replay."""
    found = Authorization.objects.select_for_update(of=("self",)).filter(**lookup).first()
    return found if found and found.agent.is_live and found.resource == resource_url(found.agent.audience) else None
