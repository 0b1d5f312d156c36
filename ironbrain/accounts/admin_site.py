"""The Django admin: a window on metadata, and no way into anyone's mail or approvals."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.contrib.admin import apps
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, path
from django.utils.translation import gettext_lazy as _
from django.views.generic import RedirectView


class AdminConfig(apps.AdminConfig):
    default_site = "ironbrain.accounts.admin_site.AdminSite"


class AdminSite(admin.AdminSite):
    site_header = site_title = _("Ironbrain admin")
    index_title = _("Overview")

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        # This module is loaded with the settings, before any model can be imported.
        from allauth.account.decorators import secure_admin_login

        response: HttpResponse = secure_admin_login(super().login)(request, extra_context)
        return response

    def get_urls(self) -> list[URLPattern | URLResolver]:
        """Passwords change on allauth's page alone, which limits attempts."""
        return [path("password_change/", RedirectView.as_view(pattern_name="profile")), *super().get_urls()]


class MetadataAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Read-only, and shows only what `fields` names (by default `list_display`)."""

    show_full_result_count = False
    list_prefetch: Sequence[str] = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """With a join, SQLite sorts the whole table to show its first page."""
        return super().get_queryset(request).prefetch_related(*self.list_prefetch)

    def get_fields(self, request: HttpRequest, obj: Model | None = None) -> Sequence[Any]:  # type: ignore[override]
        return self.fields or self.list_display

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django would filter by any column, so `?body__contains=` could spell out what is not shown."""
        filters = [entry[0] if isinstance(entry, tuple) else entry for entry in self.list_filter]
        names = {getattr(entry, "parameter_name", entry) for entry in (*filters, self.date_hierarchy) if entry}
        endings = ("", "__exact", "__id__exact", "__isnull", "__isempty", "__gte", "__lt", "__year", "__month", "__day")
        return lookup in {f"{name}{ending}" for name in names for ending in endings}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
