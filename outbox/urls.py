from django.urls import path
from django.utils.translation import gettext_lazy as _
from django.views.generic import RedirectView

from ironbrain import navigation
from outbox.pages import deciding, overview, review, rules

navigation.main.add(
    navigation.Entry(
        _("Outbox"), "outbox", icon="outbox", order=10, count=overview.count, counter_url_name="outbox-counter"
    )
)
navigation.settings.add(navigation.Entry(_("Rules"), "policy", order=20))

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="outbox")),
    path("outbox/", RedirectView.as_view(pattern_name="outbox")),
    path("outbox", overview.overview, name="outbox"),
    path("outbox/older", overview.older, name="outbox-older"),
    path("outbox/counter", overview.counter, name="outbox-counter"),
    path("outbox/<uuid:action_id>", review.review, name="outbox-action"),
    path("outbox/<uuid:action_id>/edit", review.edit, name="outbox-edit"),
    path("outbox/<uuid:action_id>/changes", review.changes, name="outbox-changes"),
    path("outbox/<uuid:action_id>/files/<key>", review.download, name="outbox-file"),
    path("outbox/<uuid:action_id>/<slug:decision>", deciding.decide, name="outbox-decide"),
    path("settings/rules", rules.rules, name="policy"),
    path("settings/rules/mcp-confirm", rules.mcp_confirm, name="policy-mcp-confirm"),
]
