from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from ironbrain.accounts.admin_site import MetadataAdmin

from .models import BuiltInAgent, Email, Inbox, Prompt, Run, RunAction, Submission


@admin.register(Inbox)
class InboxAdmin(MetadataAdmin):
    list_display = ("name", "membership", "account", "enabled", "created_at")
    search_fields = ("name", "membership__person__email")
    list_filter = ("enabled", "created_at")


@admin.register(Email)
class EmailAdmin(MetadataAdmin):
    list_display = ("created_at", "inbox", "status", "filtered_as", "deleted")
    search_fields = ("id", "inbox__name")
    list_filter = ("status", "filtered_as", "created_at")


@admin.register(Submission)
class SubmissionAdmin(MetadataAdmin):
    list_display = ("email",)
    search_fields = ("email__id", "email__inbox__name")
    list_filter = ("email__status",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Submission]:
        return Submission.objects.only("email")


@admin.register(BuiltInAgent)
class BuiltInAgentAdmin(MetadataAdmin):
    list_display = ("name", "membership", "provider", "model", "prompt_version", "max_runs_per_day", "enabled")
    search_fields = ("name", "model", "membership__person__email")
    list_filter = ("provider", "enabled")


@admin.register(Prompt)
class PromptAdmin(MetadataAdmin):
    list_display = ("agent", "version", "created_at")
    search_fields = ("agent__name",)
    list_filter = ("created_at",)


@admin.register(Run)
class RunAdmin(MetadataAdmin):
    list_display = ("created_at", "agent", "email", "status", "is_trial", "steps", "input_tokens", "output_tokens")
    search_fields = ("id", "agent__name", "membership__person__email")
    list_filter = ("status", "is_trial", "created_at")


@admin.register(RunAction)
class RunActionAdmin(MetadataAdmin):
    list_display = ("action", "run")
    search_fields = ("action__id", "run__id")
    list_filter = ("run__status",)
