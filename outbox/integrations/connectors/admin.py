from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin

from .models import Connector, Login, Tool


@admin.register(Connector)
class ConnectorAdmin(MetadataAdmin):
    list_display = ("name", "owner", "organization", "host", "local_name", "auth", "protocol_version", "checked_at")
    search_fields = ("name", "owner__email", "host", "local_name")
    list_filter = ("organization", "auth")


@admin.register(Tool)
class ToolAdmin(MetadataAdmin):
    list_display = ("name", "connector", "state", "is_offered")
    search_fields = ("name", "connector__name", "connector__owner__email")
    list_filter = ("is_offered",)


@admin.register(Login)
class LoginAdmin(MetadataAdmin):
    list_display = ("connector", "created_at", "expires_at")
    search_fields = ("connector__name", "connector__owner__email")
    list_filter = ("expires_at",)
