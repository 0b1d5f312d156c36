from django.urls import path

from outbox.pages import evidence
from outbox.pages.rules import overview

urlpatterns = [
    path("settings/rules", overview.rules, name="policy"),
    path("settings/rules/mcp-confirm", overview.mcp_confirm, name="policy-mcp-confirm"),
    path("outbox/read/<slug:source>", evidence.source, name="outbox-source"),
]
