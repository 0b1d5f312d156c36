"""That something was proposed, by whom and how it ended: never what it says or whom it is for."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.admin_site import MetadataAdmin
from outbox.kinds import KINDS
from outbox.models import Action, Blob, Correspondent, Decision, Mention, Revision, Rule


class DeclaredKinds(admin.AllValuesFieldListFilter):
    """Offering the kinds that occur would read the whole history."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lookup_choices = sorted(KINDS)  # type: ignore[assignment]


class KeysFirst(Paginator):  # type: ignore[type-arg]
    """Sorts the keys, which an index holds, and reads whole rows only for the page."""

    def page(self, number: int | str) -> Any:
        page: Any = super().page(number)
        page.object_list = self.object_list.filter(pk__in=page.object_list.values("pk"))  # type: ignore[attr-defined]
        return page


@admin.register(Action)
class ActionAdmin(MetadataAdmin):
    paginator = KeysFirst
    list_display = ["created_at", "kind", "status", "agent", "owner", "organization", "error_code"]
    fields = [
        "id",
        "created_at",
        "kind",
        "status",
        "agent",
        "owner",
        "organization",
        "error_code",
        "account",
        "revision",
        "attempts",
        "not_before",
        "expires_at",
        "changed_at",
    ]
    list_filter = ["status", ("kind", DeclaredKinds), "organization", "created_at"]
    list_select_related = ()
    list_prefetch = ["agent", "owner", "organization"]
    search_fields = ["id", "agent__name", "owner__email"]
    ordering = ["-created_at"]

    @admin.display(description=_("error"))
    def error_code(self, action: Action) -> str | None:
        return action.error["code"] if action.error else None


@admin.register(Revision)
class RevisionAdmin(MetadataAdmin):
    list_display = ["created_at", "action", "number", "editor"]
    list_filter = ["created_at", ("action__kind", DeclaredKinds)]
    list_select_related = ["action", "editor"]
    search_fields = ["action__id", "editor__email"]


@admin.register(Decision)
class DecisionAdmin(MetadataAdmin):
    list_display = ["created_at", "revision", "verdict", "person", "agent", "mode"]
    list_filter = ["verdict", "mode", "created_at"]
    list_select_related = ["revision", "person", "agent"]
    search_fields = ["revision__action__id", "person__email", "agent__name"]


@admin.register(Rule)
class RuleAdmin(MetadataAdmin):
    list_display = ["kind", "mode", "threshold", "owner", "organization"]
    list_filter = ["mode", "kind", "organization"]
    search_fields = ["kind", "owner__email"]


@admin.register(Blob)
class BlobAdmin(MetadataAdmin):
    list_display = ["sha256", "size"]
    list_filter = ["actions__organization"]
    search_fields = ["actions__id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Blob]:
        return Blob.objects.defer("data").annotate(length=Length("data"))

    @admin.display(description=_("bytes"), ordering="length")
    def size(self, blob: Blob) -> int:
        return blob.length  # type: ignore[attr-defined, no-any-return]


@admin.register(Mention)
class MentionAdmin(MetadataAdmin):
    list_display = ["read_at", "agent", "source"]
    list_filter = ["read_at", "source"]
    list_select_related = ["agent"]
    search_fields = ["agent__name"]


@admin.register(Correspondent)
class CorrespondentAdmin(MetadataAdmin):
    list_display = ["id", "account"]
    list_filter = ["account__kind"]
    list_select_related = ["account"]
    search_fields = ["account__owner__email"]
