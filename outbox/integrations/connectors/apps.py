from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.kinds import AccountKind, register_account_kind


class ConnectorsConfig(AppConfig):
    name = "outbox.integrations.connectors"

    def ready(self) -> None:
        register_account_kind(
            AccountKind(
                name="connectors",
                label=_("Connectors"),
                description=_("Any other MCP server. Its tools wait for your approval too."),
                read_label=_("List connectors and their tools"),
                connect_url="connector-add",
                detail_url="connector",
                checkup=f"{self.name}.connecting.checkup",
            )
        )
