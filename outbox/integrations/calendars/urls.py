from django.urls import path
from django.utils.translation import gettext_lazy as _

from ironbrain import navigation

from .pages import accounts, schedule

navigation.main.add(navigation.Entry(_("Calendar"), "calendar-week", icon="calendar", order=20))

urlpatterns = [
    path("calendar", schedule.week, name="calendar-week"),
    path("calendar/proposals/<uuid:action_id>", schedule.timeline, name="calendar-timeline"),
    path("connections/calendar/google", accounts.sign_in_with_google, name="calendar-google"),
    path("connections/calendar/google/signed-in", accounts.signed_in, name="calendar-signed-in"),
    path("connections/calendar/new", accounts.connect, name="calendar-connect"),
    path("connections/calendar/subscribe", accounts.connect, {"subscription": True}, name="calendar-subscribe"),
    path("connections/calendar/<uuid:account_id>", accounts.detail, name="calendar-account"),
    path("connections/calendar/<uuid:account_id>/calendars", accounts.arrange, name="calendar-arrange"),
    path("connections/calendar/<uuid:account_id>/check", accounts.check, name="calendar-check"),
]
