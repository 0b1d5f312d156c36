"""The settings of django-oauth-toolkit. Loaded with Django's own, so it imports no model."""

from datetime import timedelta
from typing import Any

GRANT_TYPES = ["authorization_code", "refresh_token"]
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
APP_SCHEMES = ["claude", "cursor", "vscode", "vscode-insiders", "vscodium", "windsurf", "zed"]


def oauth2_settings(public_url: str) -> dict[str, Any]:
    return {
        "OAUTH2_VALIDATOR_CLASS": "ironbrain.accounts.oauth.validator.Validator",
        "OIDC_ISS_ENDPOINT": public_url,
        "SCOPES_BACKEND_CLASS": "ironbrain.accounts.oauth.scopes.Scopes",
        "OAUTH2_GRANT_TYPES_SUPPORTED": GRANT_TYPES,
        "OAUTH2_RESPONSE_TYPES_SUPPORTED": ["code"],
        "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": AUTH_METHODS,
        "CLIENT_SECRET_HASHER": "random_secret",
        "DCR_ENABLED": True,
        "CIMD_ENABLED": True,
        "CIMD_METADATA_FETCHER": "ironbrain.accounts.oauth.documents.Fetcher",
        "CIMD_REGISTRATION_PERMISSION_CLASSES": ["ironbrain.accounts.oauth.documents.OnlyForConsent"],
        "ALLOWED_REDIRECT_URI_SCHEMES": ["https", "http", *APP_SCHEMES],
        "ALLOW_LOCALHOST_LOOPBACK": True,
        "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
        "REFRESH_TOKEN_EXPIRE_SECONDS": timedelta(days=90),
        "REFRESH_TOKEN_REUSE_PROTECTION": True,
        "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
        "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
        "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
        "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
        "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
        "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
    }
