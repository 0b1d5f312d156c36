"""JSON values for people to read."""

from typing import Any

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import camel_case_to_spaces, capfirst
from django.utils.translation import gettext as _

from outbox.invisible import reveal

register = template.Library()


@register.filter
def outline(value: Any) -> SafeString:
    if value is None or value in ("", [], {}):
        return format_html('<span class="muted">{}</span>', _("none"))
    if isinstance(value, dict):
        pairs = ((reveal(words(key)), outline(item)) for key, item in value.items())
        return format_html('<dl class="facts">{}</dl>', format_html_join("", "<dt>{}</dt><dd>{}</dd>", pairs))
    if isinstance(value, list):
        items = ((outline(item),) for item in value)
        return format_html('<ul class="outline">{}</ul>', format_html_join("", "<li>{}</li>", items))
    text = (_("yes") if value else _("no")) if isinstance(value, bool) else str(value)
    return format_html('<span class="plaintext">{}</span>', reveal(text))


@register.filter
def words(name: str) -> str:
    """A field's name, in camelCase or snake_case, as words."""
    return str(capfirst(camel_case_to_spaces(name).replace("_", " ")))


@register.filter
def for_people(result: dict[str, Any]) -> dict[str, Any]:
    """Without the fields that only tell an agent how to treat a result."""
    return {key: value for key, value in result.items() if key not in ("untrusted", "nextCursor")}
