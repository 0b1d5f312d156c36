from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin
from ironbrain.events.models import Counter, Event


@admin.register(Event)
class EventAdmin(MetadataAdmin):
    list_display = ["created_at", "type", "organization", "person", "agent", "subject"]
    fields = ["created_at", "type", "organization", "person", "agent", "subject", "sequence", "data"]
    list_filter = ["type", "organization", "created_at"]
    list_select_related = ["organization", "person", "agent"]
    search_fields = ["type", "subject", "person__email", "agent__name"]


@admin.register(Counter)
class CounterAdmin(MetadataAdmin):
    list_display = ["organization", "last"]
    list_filter = ["organization"]
    search_fields = ["organization__name"]
