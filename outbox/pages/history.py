"""/outbox/history: finding past actions, and taking them along."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page
from ironbrain.accounts.models import Agent, Share
from ironbrain.folding import fold
from outbox import export as formats
from outbox.access import access_action, older_than
from outbox.kinds import KINDS
from outbox.models import Status
from outbox.pages import listing

TERM = re.compile(r'["“„]([^"“”]+)["“”]|([^\s"“”„]+)')


def _day(label: Any) -> forms.DateField:
    bounds = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))]
    return forms.DateField(label=label, required=False, validators=bounds, widget=forms.DateInput({"type": "date"}))


class Filters(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200)
    status = forms.ChoiceField(label=_("Status"), required=False)
    kind = forms.ChoiceField(label=_("Kind"), required=False)
    agent = forms.ChoiceField(label=_("Agent"), required=False)
    account = forms.ChoiceField(label=_("Account"), required=False)
    since = _day(_("From"))
    until = _day(_("Until"))
    after = forms.UUIDField(label=_("Page"), required=False, widget=forms.HiddenInput)

    def __init__(self, caller: Caller, data: Any) -> None:
        super().__init__(data)
        choices: dict[str, Sequence[tuple[str, Any]]] = {
            "status": Status.choices,
            "kind": sorted(((name, str(kind.label)) for name, kind in KINDS.items()), key=lambda choice: choice[1]),
            "agent": [(str(agent.id), _name(agent, caller)) for agent in _agents(caller)],
            "account": [(str(account.id), str(account)) for account in caller.accounts],
        }
        for name, options in choices.items():
            self.fields[name].choices = [("", _("Any")), *options]  # type: ignore[attr-defined]

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("This is before the first day."))

    @property
    def is_narrowed(self) -> bool:
        return bool(set(self.changed_data) - {"after"})

    @property
    def narrowing(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name != "q"]

    def condition(self) -> Q:
        given = self.cleaned_data
        conditions = [Q(search_text__contains=fold(phrase or word)) for phrase, word in TERM.findall(given["q"])]
        conditions += [Q(**{name: given[name]}) for name in ("status", "kind", "agent", "account") if given[name]]
        if given["since"]:
            conditions.append(Q(created_at__gte=_start_of(given["since"])))
        if given["until"]:
            conditions.append(Q(created_at__lt=_start_of(given["until"] + timedelta(days=1))))
        return Q(*conditions)


@require_safe
@member_page
def history(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    return _page(request, caller, Filters(caller, request.GET))


@require_safe
@member_page
def export(request: HttpRequest, caller: Caller, format: str) -> HttpResponseBase:
    filters = Filters(caller, request.GET)
    if not filters.is_valid():
        return _page(request, caller, filters)
    write, content_type = formats.WRITERS[format]
    disposition = content_disposition_header(True, f"outbox-{timezone.localdate()}.{format}")
    chunks = write(formats.records(caller, filters.condition()))
    return StreamingHttpResponse(chunks, content_type=content_type, headers={"Content-Disposition": disposition})


def _page(request: HttpRequest, caller: Caller, filters: Filters) -> HttpResponseBase:
    if not filters.is_valid():
        return render(request, "outbox/history.html", {"filters": filters})
    after = access_action(caller, after_id) if (after_id := filters.cleaned_data["after"]) else None
    section = listing.matching(caller, filters.condition() & older_than(after))
    return render(request, "outbox/history.html", {"filters": filters, "section": section})


def _agents(caller: Caller) -> list[Agent]:
    """The person's own, and those of the people who use an account that they see."""
    account_ids = [account.id for account in caller.accounts]
    colleagues = Share.objects.filter(account__in=account_ids).values("membership__person")
    owners = [account.owner_id for account in caller.accounts]
    theirs = Q(person__in=[caller.person.id, *owners]) | Q(person__in=colleagues)
    return list(
        Agent.objects.filter(theirs, organization=caller.organization).select_related("person").order_by("name")
    )


def _name(agent: Agent, caller: Caller) -> str:
    return agent.name if agent.person_id == caller.person.id else f"{agent.name} ({agent.person})"


def _start_of(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time()))
