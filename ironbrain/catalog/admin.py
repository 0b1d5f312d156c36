from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin
from ironbrain.catalog.models import IdempotencyKey


@admin.register(IdempotencyKey)
class IdempotencyKeyAdmin(MetadataAdmin):
    # Not the key: an agent chooses it, and often builds it from a recipient and a subject.
    list_display = ["created_at", "agent", "result_id"]
    list_filter = ["created_at", "agent__organization"]
    search_fields = ["result_id", "agent__name", "agent__person__email"]
