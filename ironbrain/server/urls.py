from django.urls import path

from ironbrain.server import views

urlpatterns = [path("healthz", views.healthz), path("metrics", views.metrics)]
