from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin
from ironbrain.accounts.providers.models import Grant


@admin.register(Grant)
class GrantAdmin(MetadataAdmin):
    list_display = ("address", "provider", "owner", "expires_at", "created_at")
    list_filter = ("provider", "created_at")
    search_fields = ("address", "owner__email")
