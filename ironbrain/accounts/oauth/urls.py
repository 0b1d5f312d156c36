from django.urls import include, path, re_path
from django.utils.translation import gettext_lazy as _

from ironbrain import navigation
from ironbrain.accounts.oauth import consent, endpoints, pages

navigation.main.add(navigation.Entry(_("Agents"), "agents", icon="agent", order=40))

# django-oauth-toolkit finds the endpoints for its metadata by these names. A redirect would lose a POST's body.
protocol = [
    re_path(r"^oauth/authorize/?$", consent.authorize, name="authorize"),
    re_path(r"^oauth/token/?$", endpoints.token, name="token"),
    re_path(r"^oauth/revoke/?$", endpoints.revoke, name="revoke-token"),
    re_path(r"^oauth/register/?$", endpoints.register, name="dcr-register"),
    re_path(r"^\.well-known/oauth-authorization-server/?$", endpoints.server_metadata),
    re_path(r"^\.well-known/oauth-protected-resource/?$", endpoints.resource_metadata),
    re_path(r"^\.well-known/oauth-protected-resource(?P<path>/.+)$", endpoints.resource_metadata),
]

urlpatterns = [
    path("", include((protocol, "oauth2_provider"))),
    path("agents", pages.agents, name="agents"),
    path("agents/new-token", pages.new_token, name="new-token"),
    path("agents/<uuid:agent_id>", pages.agent, name="agent"),
    path("agents/<uuid:agent_id>/revoke", pages.revoke, name="revoke-agent"),
]
