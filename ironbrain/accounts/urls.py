from allauth.account import views as allauth
from django.urls import path, reverse_lazy
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from ironbrain import navigation
from ironbrain.accounts.pages import connections, entrance, members, profile

navigation.main.add(navigation.Entry(_("Accounts"), "connections", icon="plug", order=30))
navigation.main.add(navigation.Entry(_("Settings"), "profile", icon="settings", order=90, also_under=("/settings/",)))
navigation.settings.add(navigation.Entry(_("Profile"), "profile", order=10))
navigation.settings.add(navigation.Entry(_("Members"), "members", order=30))

change_password = never_cache(allauth.PasswordChangeView.as_view(success_url=reverse_lazy("profile")))

urlpatterns = [
    # Only these of allauth's routes: the others sign up, or send a key by mail, which an agent could read.
    path("accounts/login/", allauth.login, name="account_login"),
    path("accounts/logout/", allauth.logout, name="account_logout"),
    path("accounts/inactive/", allauth.account_inactive, name="account_inactive"),
    path("settings/profile/password", change_password, name="account_change_password"),
    path("join/<token>", entrance.join, name="join"),
    path("reset/<uuid:person_id>/<token>", entrance.reset_password, name="reset-password"),
    path("settings/profile", profile.profile, name="profile"),
    path("settings/profile/work-in/<uuid:organization_id>", profile.switch_organization, name="switch-organization"),
    path("settings/members", members.members, name="members"),
    path("settings/members/<uuid:membership_id>", members.member, name="member"),
    path("settings/members/<uuid:membership_id>/remove", members.remove_member, name="member-remove"),
    path("settings/members/<uuid:membership_id>/reset-link", members.reset_link, name="member-reset-link"),
    path("settings/invitations/<uuid:invitation_id>/withdraw", members.withdraw_invitation, name="invitation-withdraw"),
    path("settings/organization", members.rename_organization, name="organization-rename"),
    path("connections", connections.connections, name="connections"),
    path("connections/<uuid:account_id>/shares", connections.share, name="connection-share"),
    path(
        "connections/<uuid:account_id>/shares/<uuid:membership_id>/remove",
        connections.stop_sharing,
        name="connection-unshare",
    ),
    path("connections/<uuid:account_id>/remove", connections.remove, name="connection-remove"),
]
