from django.urls import path

from .pages import accounts

urlpatterns = [
    path("connections/calendar/new", accounts.connect, name="calendar-connect"),
    path("connections/calendar/subscribe", accounts.connect, {"subscription": True}, name="calendar-subscribe"),
    path("connections/calendar/<uuid:account_id>", accounts.detail, name="calendar-account"),
    path("connections/calendar/<uuid:account_id>/calendars", accounts.arrange, name="calendar-arrange"),
    path("connections/calendar/<uuid:account_id>/check", accounts.check, name="calendar-check"),
]
