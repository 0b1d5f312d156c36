"""An agent's changes to a managed thing. Each waits for a person, who enters any secret."""

from typing import Any, ClassVar
from uuid import UUID

from django import forms
from django.utils.translation import gettext as _
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.catalog.errors import Refusal
from outbox.attempts import Attempt, Outcome, succeeded
from outbox.kinds import ActionKind, Proposal
from outbox.managed.family import Family, Values
from outbox.models import Action


class Change(BaseModel):
    row_id: UUID | None = None
    before: Values = {}
    values: Values = {}
    options: Values = {}


class ManagedKind(ActionKind[Any, Change]):
    family: ClassVar[Family[Any]]
    content = Change
    preview_template = "managed/change.html"
    permission = Permission.CONNECT
    always_asks = True

    @property
    def tool_name(self) -> str:
        return self.name

    def existing(self, caller: Caller, arguments: Any) -> Any:
        return self.family.access(caller, getattr(arguments, f"{self.family.noun}_id"))

    def prepare(self, caller: Caller, arguments: Any) -> Proposal[Change]:
        return self.proposal(self.existing(caller, arguments), {})

    def proposal(self, row: Any, values: Values) -> Proposal[Change]:
        change = Change(values=values)
        if row:
            before = self.family.veiled(row)
            change = Change(row_id=row.id, before=before, values=_swapped(values, self.family.values_of(row), before))
        return Proposal(account=None, content=change, title=(change.before or values)["name"])

    def unveiled(self, row: Any, values: Values) -> Values:
        return _swapped(values, self.family.veiled(row), self.family.values_of(row)) if row else values

    def preview(self, action: Action, content: Change) -> dict[str, Any]:
        lines = settings_lines(self.family, _owner(action), content.values or content.before, content.before)
        return {"lines": lines, "notice": self.notice(content), "family": self.family, "destroys": self.destroys}

    def notice(self, change: Change) -> str:
        return self.family.notice(change.values, change.before)

    def execute(self, attempt: Attempt[Change]) -> Outcome:
        assert attempt.action.agent
        # A new row takes the action's id, so that a second attempt finds what the first one made.
        row_id = attempt.content.row_id or attempt.action.id
        self.apply(Caller.of(attempt.action.agent), row_id, attempt)
        page = {} if self.destroys else {"pageUrl": self.family.page_url(row_id)}
        return succeeded({f"{self.family.noun}Id": str(row_id), **page})

    def apply(self, caller: Caller, row_id: UUID, attempt: Attempt[Change]) -> None:
        raise NotImplementedError


class Update(ManagedKind):
    def prepare(self, caller: Caller, arguments: Any) -> Proposal[Change]:
        row = self.existing(caller, arguments)
        given = arguments.model_dump(include=set(self.family.settings.model_fields), exclude_unset=True, by_alias=False)
        if not given:
            raise Refusal(
                "invalid_arguments", _("That would change nothing."), _("Pass the settings that are to change.")
            )
        return self.proposal(row, self.family.checked(caller, row, given))

    def form(self, action: Action, content: Change, data: Any = None, files: Any = None) -> forms.Form | None:
        owner = _owner(action)
        return self.family.form(owner, data, content.values) if owner else None

    def edit(self, caller: Caller, action: Action, content: Change, form: forms.Form) -> Proposal[Change]:
        row = content.row_id and self.family.access(caller, content.row_id)
        return self.proposal(row, self.family.checked(caller, row, self.unveiled(row, form.cleaned_data)))

    def editable(self, content: Change) -> dict[str, Any]:
        return {to_camel(name): value for name, value in self.family.public(content.values).items()}

    def secret_form(self, action: Action, content: Change, data: Any = None) -> forms.Form | None:
        if (field := self.family.secret_field(content.values, content.before)) is None:
            return None
        form = forms.Form(data)
        form.fields["secret"] = field
        return form

    def apply(self, caller: Caller, row_id: UUID, attempt: Attempt[Change]) -> None:
        change, family = attempt.content, self.family
        row = family.visible(caller).filter(pk=row_id).first()
        values, before = self.unveiled(row, change.values), self.unveiled(row, change.before)
        if row and attempt.action.attempts > 1 and family.values_of(row) == values:
            return
        # As the person, who may have edited it beyond what the agent could ask for.
        family.checked(Caller(caller.membership), row, values)
        family.save(caller, row_id, values, before, attempt.secret)


class Create(Update):
    def existing(self, caller: Caller, arguments: Any) -> Any:
        return None


class Upsert(Update):
    def existing(self, caller: Caller, arguments: Any) -> Any:
        return self.family.visible(caller).filter(external_id=arguments.external_id).first()


class Delete(ManagedKind):
    destroys = True

    def existing(self, caller: Caller, arguments: Any) -> Any:
        row = super().existing(caller, arguments)
        self.family.check_deletion(caller, row)
        return row

    def notice(self, change: Change) -> str:
        return str(self.family.deleted_with_it)

    def apply(self, caller: Caller, row_id: UUID, attempt: Attempt[Change]) -> None:
        if row := self.family.visible(caller).filter(pk=row_id).first():
            self.family.delete(caller, row)


def settings_lines(family: Family[Any], owner: Caller | None, values: Values, before: Values) -> list[dict[str, Any]]:
    """Each setting as its form words it, with what it was if that differs."""
    fields = family.form(owner, None, values).fields if owner else {name: forms.Field(label=name) for name in values}
    lines = []
    for name, field in fields.items():
        changed = bool(before) and before[name] != values[name]
        if changed or values[name] != "":
            was = _worded(field, before[name]) if changed else None
            lines.append({"label": field.label, "value": _worded(field, values[name]), "changed": changed, "was": was})
    return lines


def _swapped(values: Values, old: Values, new: Values) -> Values:
    return {name: new[name] if value == old[name] else value for name, value in values.items()}


def _worded(field: forms.Field, value: Any) -> Any:
    if isinstance(value, list):
        return [_worded(field, item) for item in value] or str(getattr(field, "when_empty", ""))
    choices = {str(key): str(label) for key, label in getattr(field, "choices", ())}
    return choices.get("" if value is None else str(value), value)


def _owner(action: Action) -> Caller | None:
    membership = action.agent and action.agent.membership
    return Caller(membership) if membership else None
