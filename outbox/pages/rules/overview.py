"""The settings page that lists the rules, and its switches."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page
from ironbrain.accounts.models import Permission
from outbox import pausing, policy
from outbox.kinds import ActionKind
from outbox.models import Rule
from outbox.pages.rules import wording
from outbox.pages.rules.forms import kinds_by_area
from outbox.rules import set_allow_mcp_confirm


@require_safe
@member_page
def rules(request: HttpRequest, caller: Caller) -> HttpResponse:
    current = policy.Policy(caller.organization.id)
    stored = sorted(current.rules, key=lambda rule: (rule.kind, len(rule.conditions), rule.created_at))
    agents = caller.membership.agents.filter(revoked_at=None).select_related("person").order_by("name")
    context = {
        "own": [wording.of_rule(rule) for rule in stored if rule.owner_id == caller.person.id],
        "floor": [wording.of_rule(rule) for rule in stored if rule.owner_id is None and _concerns(caller, rule)],
        "areas": [_area(caller, current, label, kinds) for label, kinds in kinds_by_area()],
        "agents": [agent for agent in agents if agent.is_live],
        "membership": caller.membership,
        "organization": caller.organization,
        "may_decide": caller.may(Permission.DECIDE),
        "may_manage": caller.may(Permission.MANAGE),
        "daily_cap": policy.AUTOMATIC_PER_DAY,
    }
    return render(request, "outbox/rules/overview.html", context)


@require_POST
@member_page
def mcp_confirm(request: HttpRequest, caller: Caller) -> HttpResponse:
    allowed = request.POST.get("allow") == "true"
    set_allow_mcp_confirm(caller, allowed)
    messages.success(request, _("Agents can now be allowed to confirm.") if allowed else _("Only people confirm now."))
    return redirect("policy")


@require_POST
@member_page
def pause(request: HttpRequest, caller: Caller, agent_id: UUID | None = None, everyone: bool = False) -> HttpResponse:
    paused = request.POST.get("paused") != "false"
    if agent_id:
        pausing.pause_agent(caller, agent_id, paused)
    else:
        (pausing.pause_organization if everyone else pausing.pause_own_agents)(caller, paused)
    back = request.POST.get("next", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "policy")


def _area(caller: Caller, current: policy.Policy, label: Any, kinds: list[ActionKind[Any, Any]]) -> dict[str, Any]:
    modes = [(kind, wording.of_ruling(current.setting(kind, caller.person.id).as_ruling())) for kind in kinds]
    owned = {account.kind for account in caller.accounts if account.owner_id == caller.person.id}
    return {"label": label, "modes": modes, "is_used": kinds[0].account_kind in owned}


def _concerns(caller: Caller, rule: Rule) -> bool:
    """A member is not shown the name of an account that they cannot use."""
    return caller.may(Permission.MANAGE) or rule.account_id in (None, *(account.id for account in caller.accounts))
