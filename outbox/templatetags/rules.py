"""The parts of the Outbox's pages that show warnings, evidence and rules: `{% load rules %}`."""

from typing import Any

from django import template
from django.template import RequestContext

from ironbrain.accounts.access import Caller, signed_in_caller
from ironbrain.accounts.models import Permission
from outbox import content, rules, warnings
from outbox.inspection import news
from outbox.inspection.copies import NEAR_COPY
from outbox.inspection.recipients import evidence_path
from outbox.kinds import KINDS
from outbox.models import Action
from outbox.pages import evidence
from outbox.pages.rules import wording

register = template.Library()
register.simple_tag(evidence_path)


@register.filter
def is_paused(action: Action) -> bool:
    agent = action.agent
    return bool(agent and agent.membership and Caller(agent.membership, agent).is_paused)


@register.inclusion_tag("outbox/evidence/warnings.html")
def warning_notices(action: Action) -> dict[str, Any]:
    unseen = news.unseen(action)
    # An exact copy has a notice of its own.
    stored = [
        each for each in warnings.loaded(action.warnings) if not (action.duplicate_of_id and each.warning is NEAR_COPY)
    ]
    return {"findings": warnings.merged([*unseen.values(), *stored]), "news": list(unseen)}


@register.inclusion_tag("outbox/evidence/beside.html", takes_context=True)
def evidence_beside(context: RequestContext, action: Action, *, among_others: bool = False) -> dict[str, Any]:
    caller, frozen = _caller(context), content.thaw(action, action.current_revision())
    reads, has_more = evidence.read_before(caller, [action])
    conversation = KINDS[action.kind].conversation(caller, action, frozen)
    suffix = f"-{action.id}" if among_others else ""
    return {"conversation": conversation, "reads": reads, "has_more": has_more, "suffix": suffix}


@register.inclusion_tag("outbox/evidence/beside.html", takes_context=True)
def evidence_beside_burst(context: RequestContext, actions: list[Action]) -> dict[str, Any]:
    reads, has_more = evidence.read_before(_caller(context), actions)
    return {"reads": reads, "has_more": has_more}


@register.inclusion_tag("outbox/rules/ruling.html", takes_context=True)
def ruling(context: RequestContext, action: Action, *, among_others: bool = False) -> dict[str, Any]:
    caller = _caller(context)
    described = wording.of_ruling(action.ruling) if action.ruling else None
    return {
        "action": action,
        "rule": described,
        "is_own": action.owner_id == caller.person.id,
        "may_change": described and described.id and rules.changeable_rules(caller).filter(id=described.id).exists(),
        "among_others": among_others,
        "may_generalize": not among_others and rules.may_generalize(caller, action),
    }


@register.inclusion_tag("outbox/rules/pause_button.html", takes_context=True)
def pause_button(context: RequestContext) -> dict[str, Any]:
    membership = _caller(context).membership
    is_useful = not membership.agents_paused and membership.agents.filter(revoked_at=None).exists()
    return {"is_useful": is_useful, "request": context.request}


@register.inclusion_tag("outbox/rules/pause_notice.html", takes_context=True)
def pause_notice(context: RequestContext) -> dict[str, Any]:
    caller = _caller(context)
    return {"membership": caller.membership, "may_manage": caller.may(Permission.MANAGE), "request": context.request}


@register.inclusion_tag("outbox/rules/tidying_offer.html", takes_context=True)
def tidying_offer(context: RequestContext) -> dict[str, Any]:
    return {"is_open": bool(rules.tidying_rules(_caller(context)))}


def _caller(context: RequestContext) -> Caller:
    caller = signed_in_caller(context.request)
    assert caller  # these pages are for members
    return caller
