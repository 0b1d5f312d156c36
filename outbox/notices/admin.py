from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin
from outbox.notices.models import Cursor, Device, Notice, Preferences, PushKey


@admin.register(Preferences)
class PreferencesAdmin(MetadataAdmin):
    list_display = ["person", "mail_after_minutes", "details_in_push", "details_in_mail"]
    list_filter = ["mail_after_minutes"]
    search_fields = ["person__email"]


@admin.register(Device)
class DeviceAdmin(MetadataAdmin):
    list_display = ["id", "person", "pushed_at", "created_at"]
    list_filter = ["pushed_at"]
    search_fields = ["person__email"]


@admin.register(Notice)
class NoticeAdmin(MetadataAdmin):
    list_display = ["subject", "topic", "membership", "channel", "due_at", "attempts"]
    list_filter = ["channel", "topic"]
    search_fields = ["subject", "membership__person__email"]


@admin.register(Cursor)
class CursorAdmin(MetadataAdmin):
    list_display = ["organization", "sequence"]
    list_filter = ["organization"]
    search_fields = ["organization__name"]


@admin.register(PushKey)
class PushKeyAdmin(MetadataAdmin):
    list_display = ["id"]
    list_filter = ["id"]
    search_fields = ["id"]
