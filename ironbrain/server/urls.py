from django.urls import path

from ironbrain.server.views import healthz

urlpatterns = [path("healthz", healthz, name="healthz")]
