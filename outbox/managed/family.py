"""One kind of managed thing: its settings, and the only code that saves and deletes it."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar
from uuid import UUID

from django import forms
from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import BeforeValidator, Field, StringConstraints
from pydantic_core import to_jsonable_python

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Arguments, NumberAsText, Result
from ironbrain.catalog.validation import validate
from ironbrain.server.crews import call_crews
from outbox.fields import VERBATIM
from outbox.listing import local, one
from outbox.managed.models import Managed
from outbox.text import one_line

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

RowT = TypeVar("RowT", bound=Managed)
Values = dict[str, Any]


def _tidied(typed: Any) -> Any:
    return one_line(typed) if isinstance(typed, str) else typed


Name = Annotated[str, StringConstraints(max_length=100), BeforeValidator(_tidied), NumberAsText]
ExternalId = Annotated[str, StringConstraints(max_length=200), BeforeValidator(_tidied), NumberAsText]


class Settings(Arguments):
    name: Name = Field(min_length=1)
    enabled: bool = True
    external_id: ExternalId = Field("", description="Your own id for it")


class Shown(Result):
    id: UUID
    name: str
    enabled: bool
    external_id: str | None = None
    problem: str | None = None
    page_url: str
    created_at: datetime
    changed_at: datetime


class ListField(forms.Field):
    def __init__(self, *, when_empty: StrOrPromise = "", **options: Any) -> None:
        super().__init__(**options)
        self.when_empty = when_empty


class ChoicesField(ListField, forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple


class EntriesField(ListField):
    """A list of texts, one to a line."""

    widget = forms.Textarea({"rows": 2, **VERBATIM})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        text = forms.CharField(required=False).clean(self.prepare_value(value))
        return [line.strip() for line in text.splitlines() if line.strip()]


class SettingsForm(forms.Form):
    """Its fields are named as the family's settings are."""

    name = forms.CharField(label=gettext_lazy("Name"), max_length=100)

    def __init__(self, caller: Caller, data: Any, initial: Values) -> None:
        super().__init__(data, initial=initial)
        self.fields["enabled"] = forms.BooleanField(label=_("Switched on"), required=False)
        self.fields["external_id"] = forms.CharField(
            label=_("External id"), required=False, max_length=200, help_text=_("Optional. Scripts find it by this.")
        )

    def offer(self, name: str, choices: Any) -> None:
        self.fields[name].choices = choices  # type: ignore[attr-defined]


class Family(Generic[RowT]):
    model: type[RowT]
    noun: str
    plural: str
    """The start of its tools' names, and the end of its scope, routes and pages."""
    about: str
    """One sentence for agents on what such a thing is."""
    settings: type[Settings]
    shown: type[Shown]
    form: type[SettingsForm]
    icon: str
    labels: dict[str, StrOrPromise]
    """Of the changes `create`, `update`, `upsert` and `delete`."""
    deleted_with_it: StrOrPromise
    most_per_person = 50

    @property
    def scope(self) -> str:
        return f"inbox/{self.plural}"

    def visible(self, caller: Caller) -> QuerySet[RowT]:
        return self.model._default_manager.filter(membership=caller.membership).select_related("membership")

    def access(self, caller: Caller, row_id: UUID | str) -> RowT:
        return one(self.visible(caller), row_id, f"{self.plural}_list")

    def page_url(self, row_id: UUID) -> str:
        return settings.PUBLIC_URL + reverse(f"inbox-{self.noun}", args=[row_id])

    def values_of(self, row: RowT) -> Values:
        current = {name: getattr(row, name) for name in self.settings.model_fields}
        return dict(to_jsonable_python(current))

    def veiled(self, row: RowT) -> Values:
        """The settings as a proposal keeps them, for good and unsealed: with a stand-in for what may hold a secret."""
        return self.values_of(row)

    def public(self, values: Values) -> Values:
        """What agents may be told of the settings."""
        return values

    def status(self, caller: Caller, row: RowT, *, in_full: bool) -> Values:
        """What `shown` has beside the settings, or has in their place."""
        return {}

    def describe(self, caller: Caller, row: RowT, *, in_full: bool = False) -> Shown:
        common = {"id": row.id, "page_url": self.page_url(row.id), "external_id": row.external_id or None}
        common |= {"created_at": local(caller, row.created_at), "changed_at": local(caller, row.changed_at)}
        status = {"problem": row.problem or None} | self.status(caller, row, in_full=in_full)
        return self.shown(**self.public(self.values_of(row)) | common | status)

    def checked(self, caller: Caller, row: RowT | None, given: Values) -> Values:
        """All settings, in their one spelling, as they would be after the change. It opens no connection."""
        before = self.values_of(row) if row else {}
        values = validate(self.settings, before | given).model_dump(mode="json", by_alias=False)
        others = self.model._default_manager.filter(membership=caller.membership).exclude(pk=row and row.pk)
        if values["external_id"] and others.filter(external_id=values["external_id"]).exists():
            raise _id_taken()
        if row is None and others.count() >= self.most_per_person:
            message = _("The limit of %(most)d for each person is reached.") % {"most": self.most_per_person}
            raise Refusal("too_large", message, _("Delete one first."))
        return values | self.clean(caller, row, values)

    def clean(self, caller: Caller, row: RowT | None, values: Values) -> Values:
        """Refuses what cannot be, and gives the values whose spelling it has changed."""
        return {}

    def check_deletion(self, caller: Caller, row: RowT) -> None:
        """Refuses if this caller may not ask for it."""

    def notice(self, values: Values, before: Values) -> str:
        """What a reviewer should know of the consequences."""
        return ""

    def secret_field(self, values: Values, before: Values) -> forms.Field | None:
        return None

    def look_up(self, values: Values, before: Values) -> Values:
        """Fields of the row that only a server can tell. It runs before the transaction."""
        return {}

    def store(self, caller: Caller, row: RowT, values: Values, before: Values, secret: str) -> None:
        for name, value in values.items():
            setattr(row, name, value)
        row.save()

    def save(self, caller: Caller, row_id: UUID, values: Values, before: Values, secret: str = "") -> RowT:
        """Takes checked values. It creates the row if `before` is empty, and else needs it to be still as that says."""
        caller.require(Permission.CONNECT)
        found = self.look_up(values, before)
        try:
            with transaction.atomic():
                row = self._as_seen(caller, row_id, before) if before else self.model(row_id)
                row.membership, row.changed_at = caller.membership, timezone.now()
                self.store(caller, row, values | found, before, secret)
                changed = sorted(name for name in values if values[name] != before.get(name))
                row.log(f"{self.noun}.{'updated' if before else 'created'}", by=caller, fields=changed)
                call_crews()
        except IntegrityError:
            raise _id_taken() from None
        return row

    @transaction.atomic
    def delete(self, caller: Caller, row: RowT) -> None:
        caller.require(Permission.CONNECT)
        self.model._default_manager.filter(pk=row.pk).delete()
        row.log(f"{self.noun}.deleted", by=caller)

    def _as_seen(self, caller: Caller, row_id: UUID, before: Values) -> RowT:
        row = one(self.visible(caller).select_for_update(of=["self"], no_key=True), row_id, f"{self.plural}_list")
        if self.values_of(row) != before:
            raise Refusal("conflict", _("It has been changed in the meantime."), _("Look at it again."))
        return row


def _id_taken() -> Refusal:
    return Refusal("conflict", _("Another one has this external id."), _("Change that one, or choose another id."))
