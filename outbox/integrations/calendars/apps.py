from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.kinds import AccountKind, register_account_kind


class CalendarsConfig(AppConfig):
    name = "outbox.integrations.calendars"

    def ready(self) -> None:
        register_account_kind(
            AccountKind(
                name="calendar",
                label=_("Calendar"),
                description=_("iCloud, Google, Nextcloud or any CalDAV server, or a subscription by link."),
                read_label=_("Read calendars"),
                connect_url="calendar-connect",
                detail_url="calendar-account",
                checkup="outbox.integrations.calendars.connecting.checkup",
            )
        )
