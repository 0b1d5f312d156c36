from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin
from ironbrain.server.models import Installation


@admin.register(Installation)
class InstallationAdmin(MetadataAdmin):
    list_display = ("id", "keys_changed_at", "worker_seen_at", "just_restored")
    list_filter = ("just_restored",)
    search_fields = ("=id",)
