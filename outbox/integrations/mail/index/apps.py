from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save
from django.utils.translation import gettext_lazy as _


class IndexConfig(AppConfig):
    name = "outbox.integrations.mail.index"
    label = "mailindex"
    verbose_name = _("Mail index")

    def ready(self) -> None:
        from ironbrain.server.signals import forget_before
        from outbox.integrations.mail.index import tasks
        from outbox.integrations.mail.models import MailAccount

        post_save.connect(tasks.account_saved, MailAccount)
        post_delete.connect(tasks.account_deleted, MailAccount)
        forget_before.connect(tasks.finish_removals)
