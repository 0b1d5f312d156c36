"""Where a connector leads and how it signs in. Nothing of the calling agent's request goes into it."""

from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from django.utils.translation import gettext as _

from ironbrain.accounts.providers.tokens import access_token
from ironbrain.accounts.sealing import unseal
from ironbrain.catalog.errors import Refusal
from ironbrain.scrubbing import SHORTEST_PART, Scrubber, keys_in

from ..models import Connector, Login
from .local import Program, configured_program


@dataclass(frozen=True)
class Target:
    """Equal targets can share a session. A refreshed OAuth token leaves it the same."""

    connector_id: UUID
    place: str
    url: str = field(default="", repr=False)
    program: Program | None = None
    identity: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    secrets: list[str] = field(default_factory=list, repr=False, compare=False)
    oauth_token: str = field(default="", repr=False, compare=False)

    @cached_property
    def scrubber(self) -> Scrubber:
        return Scrubber([*self.secrets, *keys_in(self.url)])


def target_of(connector: Connector, rejected_token: str = "") -> Target:
    if connector.local_name:
        program = configured_program(connector.local_name)
        secrets = [value for value in program.env.values() if len(value) >= SHORTEST_PART and value[0] != "/"]
        return Target(connector.id, connector.local_name, program=program, secrets=secrets)
    if connector.auth == Connector.Auth.OAUTH:
        return _with_oauth(connector, rejected_token)
    secret = connector.secret
    headers = {connector.header: secret} if connector.header else {"Authorization": f"Bearer {secret}"}
    return Target(
        connector.id, connector.host, connector.url, None, connector.sealed_secret, headers if secret else {}, [secret]
    )


def not_signed_in() -> Refusal:
    return Refusal(
        "auth_failed", _("Nobody has signed in yet."), _("Its owner has to sign in on the connector's page.")
    )


def _with_oauth(connector: Connector, rejected_token: str) -> Target:
    login = Login.objects.filter(connector=connector).first()
    if login is None:
        raise not_signed_in()
    token = access_token(login, rejected_token)
    earlier = [unseal(sealed) for sealed in (login.sealed_access_token, login.sealed_refresh_token) if sealed]
    secrets = [token, login.client.client_secret, *earlier]
    headers = {"Authorization": f"Bearer {token}"}
    return Target(connector.id, connector.host, connector.url, None, str(login.id), headers, secrets, token)
