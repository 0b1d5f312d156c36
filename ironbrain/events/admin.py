from typing import Any

from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin
from ironbrain.events.models import Counter, Event


class RecentTypes(admin.AllValuesFieldListFilter):
    """Offering every type that ever occurred would read the whole log. Search finds the others."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lookup_choices = sorted(set(Event.objects.order_by("-id").values_list("type", flat=True)[:5000]))  # type: ignore[assignment]


@admin.register(Event)
class EventAdmin(MetadataAdmin):
    list_display = ["created_at", "type", "organization", "person", "agent", "subject"]
    fields = ["created_at", "type", "organization", "person", "agent", "subject", "sequence", "data"]
    list_filter = [("type", RecentTypes), "organization", "created_at"]
    list_select_related = ()
    list_prefetch = ["organization", "person", "agent"]
    search_fields = ["type", "subject", "person__email", "agent__name"]


@admin.register(Counter)
class CounterAdmin(MetadataAdmin):
    list_display = ["organization", "last"]
    list_filter = ["organization"]
    search_fields = ["organization__name"]
