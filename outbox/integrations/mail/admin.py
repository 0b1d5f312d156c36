from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin
from outbox.integrations.mail.models import Identity, MailAccount


@admin.register(MailAccount)
class MailAccountAdmin(MetadataAdmin):
    list_display = ("address", "owner", "organization", "imap_url", "smtp_url", "login_works")
    fields = (*list_display, "username", "oauth", "files_sent_copy", "created_at")
    list_filter = ("organization", "files_sent_copy", "created_at")
    search_fields = ("address", "owner__email", "imap_url", "smtp_url")

    @admin.display(boolean=True)
    def login_works(self, account: MailAccount) -> bool:
        return not account.problem


@admin.register(Identity)
class IdentityAdmin(MetadataAdmin):
    list_display = ("address", "account", "is_default", "created_at")
    list_filter = ("is_default", "created_at")
    search_fields = ("address", "account__address")
