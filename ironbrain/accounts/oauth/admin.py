from typing import Any

import oauth2_provider.admin  # noqa: F401  Registers its own pages, which are replaced below.
from django import forms
from django.contrib import admin, messages
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import gettext as _
from oauth2_provider.models import AccessToken, Application, Grant, IDToken, RefreshToken

from ironbrain.accounts.admin_site import MetadataAdmin
from ironbrain.accounts.oauth import redirects
from ironbrain.accounts.oauth.clients import save_client
from ironbrain.accounts.oauth.models import Authorization

# The toolkit's pages would let staff make a token for anyone, or have a client skip consent.
admin.site.unregister([AccessToken, Application, Grant, IDToken, RefreshToken])


class ClientForm(forms.ModelForm):  # type: ignore[type-arg]
    name = forms.CharField(max_length=100)

    def clean_redirect_uris(self) -> str:
        uris = self.cleaned_data["redirect_uris"].split()
        if not uris or not all(map(redirects.is_acceptable, uris)):
            raise forms.ValidationError(redirects.RULE)
        return " ".join(uris)


@admin.register(Application)
class ClientAdmin(MetadataAdmin):
    """Registers a client ahead, or removes one with all its tokens."""

    form = ClientForm
    list_display = ("name", "client_id", "client_type", "registration_source", "created")
    fields = (*list_display, "redirect_uris")
    search_fields = ("name", "client_id")
    list_filter = ("registration_source", "client_type")

    def get_fields(self, request: HttpRequest, obj: Model | None = None) -> Any:
        return self.fields if obj else ("name", "redirect_uris", "client_type")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("oauth2_provider.add_application")

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.has_perm("oauth2_provider.delete_application")

    def get_view_on_site_url(self, obj: Model | None = None) -> None:
        return None

    def save_model(self, request: HttpRequest, obj: Application, form: Any, change: bool) -> None:
        secret = save_client(obj)
        messages.info(request, _("Client id: %(id)s") % {"id": obj.client_id})
        if secret:
            messages.warning(request, _("Client secret, shown only this once: %(secret)s") % {"secret": secret})


@admin.register(Authorization)
class AuthorizationAdmin(MetadataAdmin):
    list_display = ("agent", "client_id", "resource", "created_at")
    search_fields = ("agent__name", "agent__person__email", "client_id")
    list_filter = ("created_at",)
