from django.urls import path

from outbox.integrations.mail.connecting import account_pages, login_pages, sign_in_pages

ACCOUNT = "connections/mail/<uuid:account_id>"

urlpatterns = [
    path(ACCOUNT, account_pages.overview, name="mail-account"),
    path(f"{ACCOUNT}/folders", account_pages.folders, name="mail-folders"),
    path(f"{ACCOUNT}/identities/new", account_pages.identity, name="mail-identity"),
    path(f"{ACCOUNT}/identities/<uuid:identity_id>", account_pages.identity, name="mail-identity"),
    path(f"{ACCOUNT}/identities/<uuid:identity_id>/remove", account_pages.remove_identity, name="mail-identity-remove"),
    path(f"{ACCOUNT}/login", login_pages.change_login, name="mail-login"),
    path(f"{ACCOUNT}/login/test", login_pages.test_login, name="mail-login-test"),
    path(f"{ACCOUNT}/sign-in/<slug:preset_key>", sign_in_pages.sign_in, name="mail-sign-in"),
    path(f"{ACCOUNT}/signed-in/<slug:preset_key>", sign_in_pages.signed_in, name="mail-signed-in"),
    path("connections/mail/new", login_pages.connect, name="mail-connect"),
    path("connections/mail/sign-in/<slug:preset_key>", sign_in_pages.sign_in, name="mail-sign-in"),
    path("connections/mail/signed-in/<slug:preset_key>", sign_in_pages.signed_in, name="mail-signed-in"),
]
