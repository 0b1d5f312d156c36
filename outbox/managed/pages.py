"""The pages of a family. Its templates `list.html` and `detail.html` extend those in `managed/`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID, uuid4

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from ironbrain import navigation
from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Permission
from ironbrain.catalog.schemas import Arguments
from ironbrain.catalog.validation import validate
from outbox.managed.changes import settings_lines
from outbox.managed.family import Family, Values

ArgumentsT = TypeVar("ArgumentsT", bound=Arguments)
ROWS = 50
tabs = navigation.Menu()


def show(request: HttpRequest, caller: Caller, template: str, context: dict[str, Any]) -> HttpResponse:
    return render(
        request, template, context | {"tabs": tabs.links(request), "may_change": caller.may(Permission.CONNECT)}
    )


def filters_of(request: HttpRequest, model: type[ArgumentsT], **fixed: Any) -> ArgumentsT:
    given = {name: value for name, value in request.GET.dict().items() if value and name in model.model_fields}
    return validate(model, {"limit": ROWS} | {name: value.replace("\0", "") for name, value in given.items()} | fixed)


def filter_form(request: HttpRequest, *, dated: bool = False, **choices: tuple[str, dict[Any, Any]]) -> forms.Form:
    """For each argument, the label of "all" and the values to choose from."""
    form = forms.Form(initial=request.GET.dict())
    for name, (everything, options) in choices.items():
        form.fields[name] = forms.ChoiceField(choices={"": everything} | options, required=False)
        form.fields[name].widget.attrs["aria-label"] = everything
    if dated:
        form.fields["since"] = forms.DateField(widget=forms.DateInput({"type": "date"}), required=False)
    return form


@dataclass
class FamilyPages:
    family: Family[Any]
    templates: str
    details: Callable[[HttpRequest, Caller, Any], dict[str, Any]]
    starting_values: Callable[[HttpRequest, Caller], Values] = lambda request, caller: {}
    listed_with: dict[str, Any] = field(default_factory=dict)

    def urls(self) -> list[URLPattern]:
        base, name = self.family.scope, f"inbox-{self.family.noun}"
        edit = sensitive_post_parameters()(member_page(self.edit))
        return [
            path(base, member_page(self.overview), name=f"inbox-{self.family.plural}"),
            path(f"{base}/new", edit, name=f"{name}-new"),
            path(f"{base}/<uuid:row_id>", member_page(self.detail), name=name),
            path(f"{base}/<uuid:row_id>/edit", edit, name=f"{name}-edit"),
            path(f"{base}/<uuid:row_id>/delete", require_POST(member_page(self.delete)), name=f"{name}-delete"),
        ]

    def overview(self, request: HttpRequest, caller: Caller) -> HttpResponse:
        rows = self.family.visible(caller).order_by("name")
        return show(
            request, caller, f"{self.templates}/list.html", {"family": self.family, "rows": rows} | self.listed_with
        )

    def detail(self, request: HttpRequest, caller: Caller, row_id: UUID) -> HttpResponse:
        row = self.family.access(caller, row_id)
        lines = settings_lines(self.family, caller, self.family.values_of(row), {})
        context = {"family": self.family, "row": row, "lines": lines[1:]} | self.details(request, caller, row)
        return show(request, caller, f"{self.templates}/detail.html", context)

    def edit(self, request: HttpRequest, caller: Caller, row_id: UUID | None = None) -> HttpResponse:
        caller.require(Permission.CONNECT)
        family = self.family
        row = row_id and family.access(caller, row_id)
        before = family.values_of(row) if row else {}
        defaults = {name: f.default for name, f in family.settings.model_fields.items() if not f.is_required()}
        form = family.form(caller, request.POST or None, before or defaults | self.starting_values(request, caller))
        if secret_field := family.secret_field({}, before):
            form.fields["secret"] = secret_field
            form.order_fields(form.field_order)
        if form.is_valid():
            with refusal_shown(form):
                secret = form.cleaned_data.pop("secret", "")
                values = family.checked(caller, row, form.cleaned_data)
                saved = family.save(caller, row_id or uuid4(), values, before, secret)
                messages.success(request, _("Saved."))
                return redirect(f"inbox-{family.noun}", saved.id)
        title = family.labels["update" if row else "create"]
        return show(request, caller, "managed/form.html", {"family": family, "row": row, "form": form, "title": title})

    def delete(self, request: HttpRequest, caller: Caller, row_id: UUID) -> HttpResponse:
        row = self.family.access(caller, row_id)
        self.family.delete(caller, row)
        messages.success(request, _("%(name)s was deleted.") % {"name": row.name})
        return redirect(f"inbox-{self.family.plural}")
