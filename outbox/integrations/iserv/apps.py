from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.kinds import AccountKind, register_account_kind


class IServConfig(AppConfig):
    name = "outbox.integrations.iserv"
    verbose_name = "IServ"

    def ready(self) -> None:
        register_account_kind(
            AccountKind(
                name="iserv",
                label="IServ",
                description=_("Your school's timetable, exercises, news and messenger."),
                read_label=_("Read IServ"),
                connect_url="iserv-connect",
                detail_url="iserv-account",
                checkup="outbox.integrations.iserv.checkup.checkup",
            )
        )
