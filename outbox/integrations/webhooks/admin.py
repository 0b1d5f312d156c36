from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin

from .models import Delivery, Webhook


@admin.register(Webhook)
class WebhookAdmin(MetadataAdmin):
    list_display = ("name", "membership", "enabled", "failing_since", "created_at")
    search_fields = ("name", "membership__person__email")
    list_filter = ("enabled", "created_at")


@admin.register(Delivery)
class DeliveryAdmin(MetadataAdmin):
    list_display = ("created_at", "type", "webhook", "status", "failures", "due_at")
    search_fields = ("type", "webhook__name")
    list_filter = ("status", "created_at")
