from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin

from .models import IServAccount


@admin.register(IServAccount)
class IServAccountAdmin(MetadataAdmin):
    list_display = ("name", "owner", "organization", "origin", "problem", "session_at", "created_at")
    fields = (*list_display, "features")
    search_fields = ("name", "owner__email", "origin")
    list_filter = ("organization",)
