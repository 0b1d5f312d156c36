from typing import Any

from oauth2_provider.scopes import BaseScopes

from ironbrain.accounts.scopes import OAUTH_SCOPES, SCOPES


class Scopes(BaseScopes):  # type: ignore[misc]
    """Not a setting, because an integration registers its own after the settings are read."""

    def get_all_scopes(self) -> dict[str, Any]:
        return {scope: SCOPES[scope] for scope in OAUTH_SCOPES}

    def get_available_scopes(self, *args: Any, **options: Any) -> list[str]:
        return list(OAUTH_SCOPES)

    get_default_scopes = get_available_scopes
