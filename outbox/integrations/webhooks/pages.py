from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Agent, Person
from ironbrain.catalog.validation import validate
from outbox.managed.pages import FamilyPages, filter_form, filters_of, show

from . import delivering, events, operations
from .family import WEBHOOKS, rotate_secret
from .models import Delivery, Webhook

SUBJECT_PAGES = {
    "action": "outbox-action",
    "email": "inbox-email",
    "run": "inbox-run",
    "inbox": "inbox-inbox",
    "webhook": "inbox-webhook",
}


def _details(request: HttpRequest, caller: Caller, webhook: Webhook) -> dict[str, Any]:
    page = operations.webhooks_deliveries(
        caller, filters_of(request, operations.DeliveryFilters, webhook_id=webhook.id)
    )
    return {"page": page, "has_failed": webhook.deliveries.filter(status=Delivery.Status.FAILED).exists()}


webhooks = FamilyPages(WEBHOOKS, "webhooks", _details)


@require_POST
@member_page
def ping(request: HttpRequest, caller: Caller, row_id: UUID) -> HttpResponse:
    with refusal_shown(request):
        delivering.ping(caller, WEBHOOKS.access(caller, row_id))
    return redirect("inbox-webhook", row_id)


@require_POST
@member_page
def replay(request: HttpRequest, caller: Caller, row_id: UUID) -> HttpResponse:
    with refusal_shown(request):
        given = {"webhook_id": row_id, "delivery_id": request.POST.get("delivery")}
        operations.webhooks_replay(caller, validate(operations.Replay, given))
    return redirect("inbox-webhook", row_id)


@require_POST
@member_page
def rotate(request: HttpRequest, caller: Caller, row_id: UUID) -> HttpResponse:
    rotate_secret(caller, row_id)
    messages.success(request, _("The webhook has a new secret."))
    return redirect("inbox-webhook", row_id)


@member_page
def event_log(request: HttpRequest, caller: Caller) -> HttpResponse:
    page = operations.events_list(caller, filters_of(request, operations.EventFilters, newest_first=True))
    agents = Agent.objects.in_bulk({event.agent_id for event in page.items if event.agent_id})
    people = Person.objects.in_bulk({event.person_id for event in page.items if event.person_id})
    names: dict[UUID | None, Any] = {**agents, **people}
    rows = [(event, names.get(event.agent_id or event.person_id), _link(event)) for event in page.items]
    own_agents = caller.person.agents.filter(organization=caller.organization).order_by("name")
    form = filter_form(
        request,
        dated=True,
        types=(_("All types"), {group: f"{group}.*" for group in events.GROUPS}),
        agent_id=(_("All agents"), {agent.id: agent.name for agent in own_agents}),
    )
    chart = events.decisions_by_agent(caller)
    most = max((counts["proposed"] for _agent, counts in chart), default=0)
    context = {"page": page, "rows": rows, "filters": form, "chart": chart, "most": most}
    return show(request, caller, "webhooks/events.html", context)


def _link(event: events.EventShown) -> str:
    name = SUBJECT_PAGES.get(event.type.partition(".")[0])
    return (
        reverse(name, args=[event.subject_id])
        if name and event.subject_id and not event.type.endswith(".deleted")
        else ""
    )
