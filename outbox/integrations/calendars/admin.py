from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin

from .models import Calendar, CalendarAccount, Entry


@admin.register(CalendarAccount)
class CalendarAccountAdmin(MetadataAdmin):
    list_display = ("name", "owner", "organization", "url", "sends_invitations", "created_at")
    search_fields = ("name", "owner__email", "url")
    list_filter = ("organization", "sends_invitations")


@admin.register(Calendar)
class CalendarAdmin(MetadataAdmin):
    list_display = ("name", "account", "writable", "is_default", "is_shown", "blocks_time", "synced_at")
    search_fields = ("name", "account__name", "account__owner__email")
    list_filter = ("writable", "is_shown", "synced_at")


@admin.register(Entry)
class EntryAdmin(MetadataAdmin):
    list_display = ("id", "calendar", "is_broken")
    search_fields = ("id", "calendar__name", "calendar__account__name")
    list_filter = ("is_broken",)
