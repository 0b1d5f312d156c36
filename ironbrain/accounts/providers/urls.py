from django.urls import path

from ironbrain.accounts.providers import flow

urlpatterns = [path("connections/oauth/<slug:provider_key>/callback", flow.callback, name="provider-callback")]
