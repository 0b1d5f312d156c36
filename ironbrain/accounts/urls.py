from allauth.account import views as allauth
from allauth.mfa.base.views import authenticate
from allauth.mfa.recovery_codes import views as recovery_codes
from allauth.mfa.totp.views import activate_totp
from allauth.mfa.webauthn import views as passkeys
from django.contrib.auth.decorators import login_required
from django.urls import path, reverse_lazy
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.generic import RedirectView

from ironbrain import navigation
from ironbrain.accounts.pages import connections, entrance, members, profile, security
from ironbrain.accounts.pages.forms import PasswordChangeForm

navigation.main.add(navigation.Entry(_("Accounts"), "connections", icon="plug", order=30))
navigation.main.add(navigation.Entry(_("Settings"), "profile", icon="settings", order=90, also_under=("/settings/",)))
navigation.settings.add(navigation.Entry(_("Profile"), "profile", order=10))
navigation.settings.add(navigation.Entry(_("Security"), "mfa_index", order=12))
navigation.settings.add(navigation.Entry(_("Members"), "members", order=30))

change_password = never_cache(
    allauth.PasswordChangeView.as_view(form_class=PasswordChangeForm, success_url=reverse_lazy("profile"))
)

urlpatterns = [
    # Only these of allauth's routes: the others sign up, or send a key by mail, which an agent could read.
    path("accounts/login/", allauth.login, name="account_login"),
    path("accounts/logout/", allauth.logout, name="account_logout"),
    path("accounts/inactive/", allauth.account_inactive, name="account_inactive"),
    path("accounts/reauthenticate/", never_cache(allauth.reauthenticate), name="account_reauthenticate"),
    path("accounts/second-factor/", never_cache(authenticate), name="mfa_authenticate"),
    path("accounts/passkey/", never_cache(passkeys.login_webauthn), name="mfa_login_webauthn"),
    path("settings/security", security.security, name="mfa_index"),
    path("settings/security/add", security.required, name="second-factor-required"),
    path("settings/security/add/app", login_required(never_cache(activate_totp)), name="mfa_activate_totp"),
    path("settings/security/add/passkey", login_required(never_cache(passkeys.add_webauthn)), name="mfa_add_webauthn"),
    path("settings/security/app", RedirectView.as_view(pattern_name="mfa_index"), name="mfa_deactivate_totp"),
    path("settings/security/codes", recovery_codes.view_recovery_codes, name="mfa_view_recovery_codes"),
    path(
        "settings/security/codes/new",
        never_cache(recovery_codes.generate_recovery_codes),
        name="mfa_generate_recovery_codes",
    ),
    path("settings/security/done", security.done, name="second-factor-done"),
    path("settings/security/<int:factor_id>/remove", security.remove, name="second-factor-remove"),
    path("settings/security/require", security.require, name="second-factor-require"),
    path("settings/profile/password", change_password, name="account_change_password"),
    path("join/<token>", entrance.join, name="join"),
    path("reset/<uuid:person_id>/<token>", entrance.reset_password, name="reset-password"),
    path("settings/profile", profile.profile, name="profile"),
    path("settings/profile/work-in/<uuid:organization_id>", profile.switch_organization, name="switch-organization"),
    path("settings/profile/leave/<uuid:organization_id>", profile.leave, name="leave-organization"),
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
    path(
        "connections/<uuid:account_id>/shares/<uuid:membership_id>/hand-over",
        connections.hand_over,
        name="connection-hand-over",
    ),
    path("connections/<uuid:account_id>/remove", connections.remove, name="connection-remove"),
]
