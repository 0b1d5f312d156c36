from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.kinds import AccountKind, register_account_kind


class MailConfig(AppConfig):
    name = "outbox.integrations.mail"
    verbose_name = _("Mail")

    def ready(self) -> None:
        register_account_kind(
            AccountKind(
                name="mail",
                label=_("Mailbox"),
                description=_("Gmail, Microsoft, iCloud, or any other provider with IMAP and SMTP."),
                read_label=_("Read mail"),
                connect_url="mail-connect",
                detail_url="mail-account",
                checkup="outbox.integrations.mail.connecting.services.checkup",
            )
        )
