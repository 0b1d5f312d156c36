"""The template tags that all pages share: `{% load ui %}`."""

from datetime import datetime
from functools import cache

from django import template
from django.http import HttpRequest
from django.templatetags.static import static
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ironbrain import navigation

register = template.Library()
NEAR_DAYS = {-1: _("Yesterday"), 0: _("Today"), 1: _("Tomorrow")}


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    sprite = static("ironbrain/icons.svg")
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name)


@register.simple_tag
def main_menu(request: HttpRequest) -> list[navigation.Link]:
    return navigation.main.links(request)


@register.simple_tag
def settings_menu(request: HttpRequest) -> list[navigation.Link]:
    return navigation.settings.links(request)


@register.inclusion_tag("ui/copy.html")
def copyable(text: str, label: str = "") -> dict[str, str]:
    return {"text": text, "label": label}


@register.filter
def when(moment: datetime | None) -> str:
    """A moment in the person's time zone, as short as stays clear."""
    if moment is None:
        return ""
    local = timezone.localtime(moment)
    text = f"{_day(local)}, {local:%H:%M}"
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), f"{local:%F %T %Z}", text)


def _day(local: datetime) -> str:
    today = timezone.localdate(timezone=local.tzinfo)
    if (days := (local.date() - today).days) in NEAR_DAYS:
        return str(NEAR_DAYS[days])
    # Translators: Formats of Django's date filter.
    return formats.date_format(local, gettext("j M") if local.year == today.year else gettext("j M Y"))
