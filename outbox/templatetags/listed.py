"""What actions and events store, in the reader's language: `{% load listed %}`."""

import re

from django import template
from pydantic.alias_generators import to_snake

from ironbrain.stored_text import translated
from outbox import names
from outbox.kinds import KINDS
from outbox.models import Action
from outbox.pages.timeline import PHRASES
from outbox.templatetags.outline import words

SERVERS_REASON = re.compile(r"Replaced by [0-9a-f-]{36}\.|The account was removed\.")

register = template.Library()


@register.filter
def listed_title(action: Action) -> str:
    kind, title = KINDS[action.kind], action.title
    named = names.READS.get(title.lower().replace(" ", "_")) if kind.is_read else names.UNTITLED.get(title)
    return str(named or kind.listed_title(title))


@register.filter
def listed_summary(action: Action) -> str:
    return KINDS[action.kind].listed_summary(action.summary)


@register.filter
def listed_reason(action: Action) -> str:
    """A person's or an agent's own words stay as they are."""
    return translated(action.reason) if SERVERS_REASON.fullmatch(action.reason) else action.reason


@register.filter
def kind_label(action: Action) -> str:
    return str(KINDS[action.kind].label)


@register.filter
def argument_label(name: str) -> str:
    return str(names.ARGUMENTS.get(to_snake(name)) or words(name))


@register.filter
def happening(event_type: str) -> str:
    name = event_type.partition(".")[2]
    return str(names.HAPPENINGS.get(name) or PHRASES.get(name) or event_type)


@register.filter
def event_in_words(event_type: str) -> str:
    group = event_type.partition(".")[0]
    return f"{names.EVENT_GROUPS.get(group, group)}: {happening(event_type)}"
