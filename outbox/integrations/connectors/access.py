from uuid import UUID

from django.utils.translation import gettext as _
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ironbrain.accounts.access import Caller, access_accounts, specific
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Claims

from .models import KIND, Connector


class NamesConnector(Claims):
    connector_id: str | None = Field(None, max_length=200, description="Its id or name")
    account_id: SkipJsonSchema[UUID | None] = None

    @property
    def wanted(self) -> str:
        """A connector is an account, so `accountId` names one too."""
        if self.account_id and self.connector_id not in (None, str(self.account_id)):
            raise Refusal("invalid_arguments", "Pass either connectorId or accountId.")
        return self.connector_id or str(self.account_id or "")


def named_connectors(caller: Caller, wanted: str) -> list[ConnectedAccount]:
    """The caller's connectors with that id or name, or else all of them; never none."""
    accounts = access_accounts(caller, KIND)
    key = wanted.strip().casefold()
    if named := [account for account in accounts if key in ("", str(account.id), account.name.casefold())]:
        return named
    raise Refusal("not_found", _("There is no such connector."), "list_connectors shows yours.")


def access_connector(caller: Caller, wanted: str) -> Connector:
    """The named connector, or the only one."""
    first, *others = named_connectors(caller, wanted)
    if others:
        raise Refusal(
            "invalid_arguments", "Several connectors fit, so connectorId must be an id.", "list_connectors shows them."
        )
    return specific(first, Connector)


def access_own_connector(caller: Caller, wanted: str) -> Connector:
    connector = access_connector(caller, wanted)
    if connector.owner_id != caller.person.id:
        raise Refusal("forbidden", "Only the agents of a connector's owner can manage it.")
    return connector


def load_connector(connector_id: UUID | None) -> Connector:
    connector = Connector.objects.filter(pk=connector_id).first() if connector_id else None
    if connector is None:
        raise Refusal("missing_config", _("The connector was removed."))
    return connector
