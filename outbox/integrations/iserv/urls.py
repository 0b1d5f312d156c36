from django.urls import path

from . import pages

urlpatterns = [
    path("connections/iserv/new", pages.connect, name="iserv-connect"),
    path("connections/iserv/code", pages.second_factor, name="iserv-code"),
    path("connections/iserv/<uuid:account_id>", pages.detail, name="iserv-account"),
    path("connections/iserv/<uuid:account_id>/check", pages.check, name="iserv-check"),
    path("connections/iserv/<uuid:account_id>/add", pages.add_companion, name="iserv-add"),
]
