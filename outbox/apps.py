from typing import Any

from django.apps import AppConfig
from django.db.models.signals import pre_delete


class OutboxConfig(AppConfig):
    name = "outbox"

    def ready(self) -> None:
        from ironbrain.accounts.sharing import passed_on
        from outbox import upkeep  # noqa: F401 (connects its receivers)
        from outbox.decisions import close_actions_of
        from outbox.gate import register_read_kinds
        from outbox.succession import follow_account

        def account_removed(instance: Any, origin: Any, **_: Any) -> None:
            # When the organization itself goes, there is no log left to write to.
            if getattr(origin, "model", type(origin))._meta.label != "accounts.Organization":
                close_actions_of(instance)

        register_read_kinds()
        passed_on.connect(follow_account)
        pre_delete.connect(account_removed, sender="accounts.ConnectedAccount", weak=False)
