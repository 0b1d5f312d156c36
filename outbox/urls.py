from django.urls import include, path
from django.utils.translation import gettext_lazy as _
from django.views.generic import RedirectView

from ironbrain import navigation
from outbox.pages import deciding, history, overview, preferences, review, together

navigation.main.add(
    navigation.Entry(
        _("Outbox"), "outbox", icon="outbox", order=10, count=overview.count, counter_url_name="outbox-counter"
    )
)
navigation.settings.add(navigation.Entry(_("Rules"), "policy", order=20))
navigation.settings.add(navigation.Entry(_("Reviewing"), "reviewing", order=15))

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="outbox")),
    path("outbox/", RedirectView.as_view(pattern_name="outbox")),
    path("outbox", overview.overview, name="outbox"),
    path("outbox/older", overview.older, name="outbox-older"),
    path("outbox/counter", overview.counter, name="outbox-counter"),
    path("outbox/history", history.history, name="outbox-history"),
    path("outbox/history.csv", history.export, {"format": "csv"}, name="outbox-history-csv"),
    path("outbox/history.json", history.export, {"format": "json"}, name="outbox-history-json"),
    path("outbox/together", together.together, name="outbox-together"),
    path("outbox/together/<slug:decision>", together.decide, name="outbox-decide-together"),
    path("outbox/take-back", together.take_back, name="outbox-take-back"),
    path("outbox/<uuid:action_id>", review.review, name="outbox-action"),
    path("outbox/<uuid:action_id>/edit", review.edit, name="outbox-edit"),
    path("outbox/<uuid:action_id>/changes", review.changes, name="outbox-changes"),
    path("outbox/<uuid:action_id>/files/<key>", review.download, name="outbox-file"),
    path("", include("outbox.pages.rules.urls")),
    path("outbox/<uuid:action_id>/<slug:decision>", deciding.decide, name="outbox-decide"),
    path("settings/reviewing", preferences.reviewing, name="reviewing"),
]
