from django.contrib import admin

from ironbrain.accounts.admin_site import MetadataAdmin

from .models import IServAccount


@admin.register(IServAccount)
class IServAccountAdmin(MetadataAdmin):
    list_display = ("name", "owner", "organization", "is_working", "session_at", "created_at")
    search_fields = ("name", "owner__email")
    list_filter = ("organization",)

    @admin.display(boolean=True)
    def is_working(self, account: IServAccount) -> bool:
        return not account.problem
