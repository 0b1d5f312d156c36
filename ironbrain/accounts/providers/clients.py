"""Ironbrain as an OAuth client of Google and Microsoft."""

from dataclasses import dataclass, field

from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field, ValidationError

from ironbrain.catalog.errors import Refusal
from ironbrain.network.failures import named_failures
from ironbrain.network.http import http_client

TOKEN_TIMEOUT = 15


class Tokens(BaseModel):
    access_token: str = Field("", repr=False)
    refresh_token: str = Field("", repr=False)
    id_token: str = Field("", repr=False)
    expires_in: int = 3600
    error: str = ""

    @classmethod
    def read(cls, answer: bytes) -> "Tokens":
        try:
            return cls.model_validate_json(answer)
        except ValidationError:
            return cls()


class ConsentEnded(Refusal):
    """The code or refresh token is of no use any more; only signing in again helps."""


@dataclass(frozen=True)
class Provider:
    key: str
    name: str
    authorize_url: str
    token_url: str
    scopes: dict[str, str]
    """By purpose, so that connecting mail asks for no calendar."""
    extra_parameters: dict[str, str] = field(default_factory=dict)

    @property
    def client(self) -> dict[str, str]:
        return {key: value for key, value in settings.OAUTH_CLIENTS[self.key].items() if value}

    @property
    def is_configured(self) -> bool:
        return "client_id" in self.client

    def require_configured(self) -> None:
        if not self.is_configured:
            raise self._misconfigured(_("Signing in with %(name)s is not set up on this server."))

    def request_tokens(self, **form: str) -> Tokens:
        self.require_configured()
        with named_failures(self.name), http_client(timeout=TOKEN_TIMEOUT) as http:
            response = http.post(self.token_url, data=form | self.client)
        tokens = Tokens.read(response.content)
        if response.is_success and tokens.access_token:
            return tokens
        raise self._refusal(tokens.error, response.status_code)

    def _refusal(self, error: str, status: int) -> Refusal:
        """RFC 6749, 5.2, and the codes by which Microsoft asks for a new second factor or consent."""
        if error in ("invalid_grant", "interaction_required", "consent_required"):
            return self.consent_ended()
        if error in ("invalid_client", "unauthorized_client"):
            return self._misconfigured(_("%(name)s does not accept this server's client id or secret."))
        message = _("%(name)s gave no token (HTTP %(status)s).") % {"name": self.name, "status": status}
        return Refusal("connection_failed", message, _("Try again in a few minutes."))

    def consent_ended(self) -> ConsentEnded:
        message = _("The sign-in with %(name)s has expired or was withdrawn.") % {"name": self.name}
        return ConsentEnded("auth_failed", message, _("Its owner has to sign in again on the account's page."))

    def _misconfigured(self, message: str) -> Refusal:
        hint = _("The operator has to set %(prefix)s_CLIENT_ID and %(prefix)s_CLIENT_SECRET; see docs/providers.md.")
        prefix = f"IRONBRAIN_{self.key.upper()}"
        return Refusal("missing_config", message % {"name": self.name}, hint % {"prefix": prefix})


_MICROSOFT = f"https://login.microsoftonline.com/{settings.MICROSOFT_TENANT}/oauth2/v2.0"
PROVIDERS = {
    "google": Provider(
        "google",
        "Google",
        "https://accounts.google.com/o/oauth2/v2/auth",
        "https://oauth2.googleapis.com/token",
        {"mail": "https://mail.google.com/", "calendar": "https://www.googleapis.com/auth/calendar"},
        # Google sends a refresh token only on a consent screen, and it must keep covering the other purpose.
        {"access_type": "offline", "prompt": "consent", "include_granted_scopes": "true"},
    ),
    "microsoft": Provider(
        "microsoft",
        "Microsoft",
        f"{_MICROSOFT}/authorize",
        f"{_MICROSOFT}/token",
        {
            "mail": "profile offline_access https://outlook.office.com/IMAP.AccessAsUser.All "
            "https://outlook.office.com/SMTP.Send"
        },
        {"prompt": "select_account"},
    ),
}
