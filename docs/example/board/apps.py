from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.kinds import AccountKind, register_account_kind
from ironbrain.accounts.scopes import register_scopes


class BoardConfig(AppConfig):
    name = "outbox.integrations.board"

    def ready(self) -> None:
        register_scopes({"board": _("Read notice boards"), "board:write": _("Read notice boards and propose notes")})
        register_account_kind(
            AccountKind(
                name="board",
                icon="message",
                label=_("Notice board"),
                description=_("Short notes for everyone in the office."),
                read_label=_("Read notice boards"),
                connect_url="board-connect",
                detail_url="board-account",
            )
        )
