"""An action's two lines in the reader's language: `{% load listed %}`."""

from django import template

from outbox.kinds import KINDS
from outbox.models import Action

register = template.Library()


@register.filter
def listed_title(action: Action) -> str:
    return KINDS[action.kind].listed_title(action.title)


@register.filter
def listed_summary(action: Action) -> str:
    return KINDS[action.kind].listed_summary(action.summary)
