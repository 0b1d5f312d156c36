"""The "Connected agents" pages. Everyone sees only their own agents."""

from uuid import UUID

from django.contrib import messages
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from oauth2_provider.models import RefreshToken

from ironbrain.accounts.access import Caller, reachable_accounts
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Agent, Audience
from ironbrain.accounts.oauth import redirects
from ironbrain.accounts.oauth.forms import TokenForm
from ironbrain.accounts.oauth.models import Authorization
from ironbrain.accounts.oauth.resources import resource_url
from ironbrain.accounts.oauth.setup_lines import hosted_clients_can_connect, setup_lines
from ironbrain.accounts.scopes import ADMIN, SCOPES
from ironbrain.accounts.tokens import create_token, revoke_agent

RECENT_CALLS = 50
ENDED_AGENTS_SHOWN = 50


@member_page
def agents(request: HttpRequest, caller: Caller) -> HttpResponse:
    own = list(_own_agents(caller).order_by("-created_at"))
    context = {
        "caller": caller,
        "live": [agent for agent in own if agent.is_live],
        "ended": [agent for agent in own if not agent.is_live][:ENDED_AGENTS_SHOWN],
        "mcp_url": resource_url(Audience.MCP),
        "setup_lines": setup_lines(),
        "is_public": hosted_clients_can_connect(),
    }
    return render(request, "oauth/agents.html", context)


@member_page
def agent(request: HttpRequest, caller: Caller, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(_own_agents(caller), id=agent_id)
    latest = agent.authorizations.order_by("created_at").last()
    context = {
        "agent": agent,
        "scopes": [SCOPES[scope] for scope in agent.scopes],
        "accounts": reachable_accounts(agent.membership).filter(id__in=agent.account_ids or []),  # type: ignore[arg-type]
        "destination": latest and redirects.destination(latest.redirect_uri),
        "calls": agent.events.order_by("-id")[:RECENT_CALLS],
    }
    return render(request, "oauth/agent.html", context)


@require_POST
@member_page
def revoke(request: HttpRequest, caller: Caller, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(_own_agents(caller), id=agent_id)
    revoke_agent(Caller(agent.membership or caller.membership), agent)
    messages.success(request, _("%(name)s no longer has access.") % {"name": agent.name})
    return redirect("agents")


@member_page
def new_token(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = TokenForm(request.POST or None, caller)
    if form.is_valid():
        with refusal_shown(form):
            return _show_new_token(request, caller, form)
    return render(request, "oauth/new_token.html", {"form": form, "caller": caller})


def _show_new_token(request: HttpRequest, caller: Caller, form: TokenForm) -> HttpResponse:
    """Answered without a redirect, so that the token is never stored in a session or a cookie."""
    agent, token = create_token(
        caller,
        name=form.cleaned_data["name"],
        scopes=form.granted_scopes,
        account_ids=form.account_ids,
        audience=form.cleaned_data["audience"],
        lifetime=form.lifetime,
    )
    for_mcp = agent.audience != Audience.API and ADMIN not in agent.scopes
    context = {"agent": agent, "token": token, "setup_lines": setup_lines(token) if for_mcp else []}
    return render(request, "oauth/token.html", context)


def _own_agents(caller: Caller) -> QuerySet[Agent]:
    """In all the person's organizations, since the consent page can choose any of them."""
    refreshable = RefreshToken.objects.filter(token_family=OuterRef("id"), revoked=None)
    signed_in = Authorization.objects.filter(Exists(refreshable), agent=OuterRef("id"))
    own = caller.person.agents.exclude(membership=None).select_related("organization", "membership")
    return own.annotate(is_signed_in=Exists(signed_in))
