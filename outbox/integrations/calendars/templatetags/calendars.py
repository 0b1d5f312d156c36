from typing import Any

from django import template
from django.utils.timezone import get_current_timezone

from ironbrain.accounts.access import signed_in_caller
from outbox.models import Action

from ..actions.content import Change, read_iso
from ..actions.wording import span_in_words
from ..pages.schedule import day_around
from ..results import AppointmentItem

register = template.Library()


@register.inclusion_tag("calendars/timeline.html", takes_context=True)
def timeline(context: template.RequestContext, action: Action, change: Change) -> dict[str, Any]:
    caller = signed_in_caller(context.request)
    return {"refresh": action.id} | day_around(caller, change, ask_servers=False) if caller else {}


@register.filter
def time_in_words(item: AppointmentItem) -> str:
    zone = get_current_timezone()
    return span_in_words(read_iso(item.start, zone), read_iso(item.end, zone))
