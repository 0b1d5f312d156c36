from django.urls import path
from django.utils.translation import gettext_lazy as _

from ironbrain import navigation
from outbox.notices import pages

navigation.settings.add(navigation.Entry(_("Notifications"), "notifications", order=14))

urlpatterns = [
    path("service-worker.js", pages.service_worker),
    path("in/<uuid:organization_id>/<slug:page>", pages.open_in),
    path("settings/notifications", pages.notifications, name="notifications"),
    path("settings/notifications/devices", pages.subscribe, name="device-add"),
    path("settings/notifications/devices/<uuid:device_id>/remove", pages.unsubscribe, name="device-remove"),
    path("settings/notifications/test", pages.send_test, name="notice-test"),
]
