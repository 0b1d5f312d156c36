"""Staff can look, and can shut a person or an agent out. Nothing here gives anyone access to anything."""

# Imported so that they are registered before they are taken out below.
import allauth.account.admin
import allauth.mfa.admin  # noqa: F401
import django.contrib.auth.admin  # noqa: F401
from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from django.contrib import admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts import people
from ironbrain.accounts.access import Caller
from ironbrain.accounts.admin_site import MetadataAdmin
from ironbrain.accounts.models import Agent, ConnectedAccount, Invitation, Membership, Organization, Person, Share
from ironbrain.accounts.tokens import revoke_agent

admin.site.unregister([Authenticator, EmailAddress, Group])


class SuspendingAdmin(MetadataAdmin):
    def has_suspend_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(f"accounts.change_{self.opts.model_name}")


@admin.register(Person)
class PersonAdmin(SuspendingAdmin):
    list_display = ["email", "name", "time_zone", "is_active", "is_staff", "last_login", "created_at"]
    list_filter = ["is_active", "is_staff", "created_at"]
    search_fields = ["email", "name"]
    ordering = ["email"]
    actions = ["deactivate", "activate"]

    @admin.action(description=_("Deactivate: no sign-in, and their agents stop"), permissions=["suspend"])
    def deactivate(self, request: HttpRequest, queryset: QuerySet[Person]) -> None:
        others = list(queryset.exclude(id=str(request.user.pk)))
        for person in others:
            people.set_active(person, active=False)
            self.log_change(request, person, "Deactivated.")
        self.message_user(request, _("Deactivated: %d. You cannot deactivate yourself.") % len(others))

    @admin.action(description=_("Activate"), permissions=["suspend"])
    def activate(self, request: HttpRequest, queryset: QuerySet[Person]) -> None:
        for person in queryset:
            people.set_active(person, active=True)
            self.log_change(request, person, "Activated.")
        self.message_user(request, _("Activated: %d.") % len(queryset))


@admin.register(Authenticator)
class AuthenticatorAdmin(MetadataAdmin):
    list_display = ["user", "type", "created_at", "last_used_at"]
    list_filter = ["type"]
    search_fields = ["user__email"]


@admin.register(Organization)
class OrganizationAdmin(MetadataAdmin):
    list_display = ["name", "allow_mcp_confirm", "requires_second_factor", "agents_paused", "id", "created_at"]
    list_filter = ["allow_mcp_confirm", "created_at"]
    search_fields = ["name", "id"]


@admin.register(Membership)
class MembershipAdmin(MetadataAdmin):
    list_display = ["person", "organization", "role", "created_at"]
    list_filter = ["role", "organization"]
    search_fields = ["person__email", "person__name", "organization__name"]


@admin.register(Invitation)
class InvitationAdmin(MetadataAdmin):
    list_display = ["email", "organization", "role", "invited_by", "expires_at", "used_at"]
    list_filter = ["role", "organization", "used_at"]
    list_select_related = ["organization", "invited_by"]
    search_fields = ["email", "organization__name"]


@admin.register(Agent)
class AgentAdmin(SuspendingAdmin):
    list_display = ["name", "kind", "person", "organization", "last_used_at", "expires_at", "revoked_at"]
    fields = [
        "id",
        "name",
        "kind",
        "person",
        "organization",
        "last_used_at",
        "expires_at",
        "revoked_at",
        "paused",
        "scopes",
        "audience",
        "account_ids",
        "created_at",
    ]
    list_filter = ["kind", "organization", ("revoked_at", admin.EmptyFieldListFilter), "last_used_at"]
    search_fields = ["name", "person__email", "id"]
    actions = ["revoke"]

    @admin.action(description=_("Revoke"), permissions=["suspend"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Agent]) -> None:
        for agent in queryset:
            # Staff need not be members, yet the event should name them.
            staff = Membership(person_id=request.user.pk, organization=agent.organization)
            revoke_agent(Caller(staff), agent)
        self.message_user(request, _("Revoked: %d.") % len(queryset))


@admin.register(ConnectedAccount)
class ConnectedAccountAdmin(MetadataAdmin):
    list_display = ["name", "kind", "owner", "organization", "works", "created_at"]
    fields = ["id", "name", "kind", "owner", "organization", "works", "created_at", "features"]
    list_filter = ["kind", "organization"]
    search_fields = ["name", "owner__email", "id"]

    @admin.display(boolean=True, description=_("login works"))
    def works(self, account: ConnectedAccount) -> bool:
        return not account.problem


@admin.register(Share)
class ShareAdmin(MetadataAdmin):
    list_display = ["account", "membership", "level", "created_at"]
    list_filter = ["level"]
    search_fields = ["account__name", "membership__person__email"]
