from typing import Any

from django import template

from ironbrain.accounts.access import signed_in_caller
from outbox.models import Action

from ..actions.content import Change
from ..pages.schedule import day_around

register = template.Library()


@register.inclusion_tag("calendars/timeline.html", takes_context=True)
def timeline(context: template.RequestContext, action: Action, change: Change) -> dict[str, Any]:
    caller = signed_in_caller(context.request)
    return {"refresh": action.id} | day_around(caller, change, ask_servers=False) if caller else {}
