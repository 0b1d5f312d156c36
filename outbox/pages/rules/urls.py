from django.urls import path

from outbox.pages import evidence
from outbox.pages.rules import editing, overview

urlpatterns = [
    path("settings/rules", overview.rules, name="policy"),
    path("settings/rules/new", editing.new, name="rule-new"),
    path("settings/rules/floor/new", editing.new, {"floor": True}, name="rule-new-floor"),
    path("settings/rules/tidying", editing.tidying, name="rule-tidying"),
    path("settings/rules/like/<uuid:action_id>", editing.like, name="rule-like"),
    path("settings/rules/<uuid:rule_id>", editing.change, name="rule"),
    path("settings/rules/<uuid:rule_id>/remove", editing.remove, name="rule-remove"),
    path("settings/rules/mcp-confirm", overview.mcp_confirm, name="policy-mcp-confirm"),
    path("settings/rules/pause", overview.pause, name="pause-own"),
    path("settings/rules/pause/everyone", overview.pause, {"everyone": True}, name="pause-everyone"),
    path("settings/rules/pause/<uuid:agent_id>", overview.pause, name="pause-agent"),
    path("outbox/read/<slug:source>", evidence.source, name="outbox-source"),
]
