"""Metadata only. A folder's name can say as much as a subject, so it is not shown either."""

from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin
from outbox.integrations.mail.index.models import AccountIndex, Email, Folder, Message, ThreadLink


@admin.register(AccountIndex)
class AccountIndexAdmin(MetadataAdmin):
    list_display = ("id", "synced_at", "due_at", "failures", "has_garbage")
    list_filter = ("synced_at", "has_garbage")
    search_fields = ("id",)


@admin.register(Folder)
class FolderAdmin(MetadataAdmin):
    list_display = ("id", "account", "role", "hidden", "total", "pending", "listed", "uid_validity")
    list_filter = ("role", "hidden", "listed")
    search_fields = ("account__id",)


@admin.register(Email)
class EmailAdmin(MetadataAdmin):
    list_display = ("id", "account", "folder", "uid", "size", "pending", "gone_at")
    list_filter = ("pending", "gone_at")
    list_select_related = ("account", "folder")
    search_fields = ("account__id",)


@admin.register(Message, ThreadLink)
class ContentAdmin(MetadataAdmin):
    list_display = ("id", "account")
    list_filter = ("account",)
    search_fields = ("account__id",)
