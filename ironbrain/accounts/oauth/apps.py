from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class OAuthConfig(AppConfig):
    name = "ironbrain.accounts.oauth"
    label = "oauth"
    verbose_name = _("OAuth")
