from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ironbrain.accounts.access import Caller, access_own_account
from ironbrain.accounts.decorators import member_page, refusal_shown
from outbox.models import Mode
from outbox.pages.rules.editing import trial
from outbox.policy import Policy

from .. import offers, pins
from ..actions.fields import arguments_of
from ..forms import OfferForm
from ..models import Connector, Tool
from ..offers import Offer

TOOLS_A_PAGE = 100
SEARCHABLE_FROM = 12


def tool_listing(request: HttpRequest, caller: Caller, connector: Connector) -> dict[str, Any]:
    tools = list(connector.tools.exclude(latest_digest="").order_by("name"))
    found = offers.search((tool for tool in tools if tool.pinned_digest), request.GET.get("q", ""))
    page = Paginator([tool for _position, tool in found], TOOLS_A_PAGE).get_page(request.GET.get("page"))
    policy = Policy(caller.organization.id)
    rows = [
        {"tool": tool, "offer": offer, "in_effect": offers.setting_for(policy, caller, tool).mode}
        for tool, offer in offers.current_offers(connector, list(page)).items()
    ]
    waiting = sorted((tool for tool in tools if tool.state != Tool.State.READY), key=lambda tool: tool.state)
    return {"waiting": waiting, "rows": rows, "page": page, "modes": Mode, "searchable": len(tools) >= SEARCHABLE_FROM}


@require_POST
@member_page
def arrange(request: HttpRequest, caller: Caller, connector_id: UUID) -> HttpResponse:
    connector = access_own_account(caller, Connector, connector_id)
    accepted = connector.tools.exclude(pinned_digest="").defer("latest_json", "pinned_json")
    shown = [tool for tool in accepted if f"mode-{tool.id}" in request.POST]
    offered = set(request.POST.getlist("offered"))
    wanted = {
        tool: Offer(str(tool.id) in offered, str(request.POST[f"mode-{tool.id}"]), before.threshold)
        for tool, before in offers.current_offers(connector, shown).items()
    }
    return _save(request, caller, connector, wanted)


def _save(request: HttpRequest, caller: Caller, connector: Connector, wanted: dict[Tool, Offer]) -> HttpResponse:
    back = reverse("connector", args=[connector.id], query=request.GET)
    with refusal_shown(request):
        if page := trial(request, caller, offers.change_of_rules(caller, connector, wanted), back):
            return page
        offers.arrange(caller, connector, wanted)
        messages.success(request, _("Saved."))
    return redirect(back)


@member_page
def tool(request: HttpRequest, caller: Caller, connector_id: UUID, tool_id: UUID) -> HttpResponse:
    connector = access_own_account(caller, Connector, connector_id)
    shown = get_object_or_404(connector.tools, id=tool_id)
    form = OfferForm(request.POST or None, initial=asdict(offers.current_offers(connector, [shown])[shown]))
    if shown.pinned_digest and form.is_valid():
        return _save(request, caller, connector, {shown: Offer(**form.cleaned_data)})
    context = {
        "connector": connector,
        "tool": shown,
        "form": form,
        "arguments": arguments_of(shown.definition["inputSchema"], {}),
        "definition": "\n".join(pins.readable(shown.pinned_json or shown.latest_json)),
        "difference": pins.difference(shown) if shown.state == Tool.State.HELD else None,
    }
    return render(request, "connectors/tool.html", context)


@require_POST
@member_page
def accept(request: HttpRequest, caller: Caller, connector_id: UUID, tool_id: UUID) -> HttpResponse:
    connector = access_own_account(caller, Connector, connector_id)
    shown = get_object_or_404(connector.tools, id=tool_id)
    with refusal_shown(request):
        pins.accept(caller, shown, request.POST.get("digest", ""))
        messages.success(request, _("%(name)s is accepted.") % {"name": shown.name})
        return redirect("connector", connector.id)
    return redirect("connector-tool", connector.id, shown.id)
