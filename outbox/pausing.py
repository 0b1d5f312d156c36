"""The switches that stop agents at once. A paused agent is refused every call, and what it was allowed waits."""

from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Membership, Organization, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record


@transaction.atomic
def pause_agent(caller: Caller, agent_id: UUID, paused: bool) -> None:
    """One of the caller's own, in any of their organizations."""
    caller.require_person()
    agent = Agent.objects.filter(id=agent_id, person=caller.person).first()
    if agent is None or agent.membership is None:
        raise Refusal("not_found", _("There is no such agent."))
    Agent.objects.filter(id=agent.id).update(paused=paused)
    record("agent.paused" if paused else "agent.resumed", by=Caller(agent.membership), subject=agent.id)


@transaction.atomic
def pause_own_agents(caller: Caller, paused: bool) -> None:
    caller.require_person()
    Membership.objects.filter(id=caller.membership.id).update(agents_paused=paused)
    record("policy.changed", by=caller, subject=caller.membership.id, agentsPaused=paused)


@transaction.atomic
def pause_organization(caller: Caller, paused: bool) -> None:
    caller.require_person()
    caller.require(Permission.MANAGE)
    Organization.objects.filter(id=caller.organization.id).update(agents_paused=paused)
    record("policy.changed", by=caller, agentsPaused=paused)
