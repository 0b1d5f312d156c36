from django.urls import path
from django.utils.translation import gettext_lazy as _

from ironbrain.navigation import Entry
from outbox.managed.pages import tabs

from . import pages

tabs.add(Entry(_("Webhooks"), "inbox-webhooks", order=50))
tabs.add(Entry(_("Events"), "inbox-events", order=60))

urlpatterns = [
    *pages.webhooks.urls(),
    path("inbox/webhooks/<uuid:row_id>/ping", pages.ping, name="inbox-webhook-ping"),
    path("inbox/webhooks/<uuid:row_id>/replay", pages.replay, name="inbox-webhook-replay"),
    path("inbox/webhooks/<uuid:row_id>/rotate", pages.rotate, name="inbox-webhook-rotate"),
    path("inbox/events", pages.event_log, name="inbox-events"),
]
