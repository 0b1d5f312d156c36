"""A call's arguments as labelled fields, to read and to edit."""

import json
from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.html import escape
from django.utils.translation import gettext_lazy as _
from pydantic_core import from_json

from outbox.text import plain_breaks

LONGEST_LINE = 80
LEFT_OUT: Any = object()


@dataclass(frozen=True)
class Argument:
    name: str
    value: Any
    schema: dict[str, Any]
    is_required: bool
    is_declared: bool

    @property
    def is_given(self) -> bool:
        return self.value is not LEFT_OUT

    @property
    def title(self) -> str:
        """The server's label, where it says more than the name."""
        title = str(self.schema.get("title", ""))[:LONGEST_LINE]
        return "" if _letters(title) == _letters(self.name) else title

    @property
    def description(self) -> str:
        return str(self.schema.get("description", ""))[:500]

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, str) if self.is_given else _types(self.schema) == ["string"]

    @property
    def text(self) -> str:
        if not self.is_given:
            return ""
        return self.value if self.is_text else json.dumps(self.value, indent=2, ensure_ascii=False)

    @property
    def choices(self) -> list[Any]:
        listed = [True, False] if _types(self.schema) == ["boolean"] else self.schema.get("enum")
        return listed if isinstance(listed, list) and (not self.is_given or self.value in listed) else []


def arguments_of(schema: dict[str, Any], values: dict[str, Any]) -> list[Argument]:
    """Those that the schema declares, in its order, and then any others that were given."""
    declared, required = _as(dict, schema.get("properties")), _as(list, schema.get("required"))
    return [
        Argument(name, values.get(name, LEFT_OUT), _as(dict, declared.get(name)), name in required, name in declared)
        for name in declared | values
    ]


class ArgumentsForm(forms.Form):
    """A field that the person leaves alone keeps its exact value."""

    def __init__(self, arguments: list[Argument], data: Any = None) -> None:
        super().__init__(data)
        # Numbered, because the server's names could be anything, those of the page's own fields included.
        self.arguments = {f"argument-{number}": argument for number, argument in enumerate(arguments)}
        self.fields = {key: _field(argument) for key, argument in self.arguments.items()}

    def clean(self) -> dict[str, Any]:
        self.values: dict[str, Any] = {}
        for key, typed in list(self.cleaned_data.items()):
            try:
                if (value := _value(self.arguments[key], typed)) is not LEFT_OUT:
                    self.values[self.arguments[key].name] = value
            except ValueError as error:
                self.add_error(key, _("This is not a number or other JSON value: %(cause)s.") % {"cause": error})
        return self.cleaned_data


def _field(argument: Argument) -> forms.Field:
    label = f"{argument.name} ({argument.title})" if argument.title else argument.name
    # Django would take a help text for markup.
    options: dict[str, Any] = {"label": label, "help_text": escape(argument.description), "required": False}
    if argument.choices:
        choices = [
            (json.dumps(value), value if isinstance(value, str) else json.dumps(value)) for value in argument.choices
        ]
        initial = json.dumps(argument.value) if argument.is_given else ""
        return forms.ChoiceField(choices=[("", _("(left out)")), *choices], initial=initial, **options)
    text = plain_breaks(argument.text)
    is_long = "\n" in text or len(text) > LONGEST_LINE or {"array", "object"} & set(_types(argument.schema))
    attributes: dict[str, Any] = {} if argument.is_text else {"class": "mono", "spellcheck": "false"}
    rows = min(text.count("\n") + len(text) // LONGEST_LINE + 3, 16)
    widget = forms.Textarea(attributes | {"rows": rows}) if is_long else forms.TextInput(attributes)
    return forms.CharField(initial=text, strip=False, widget=widget, **options)


def _value(argument: Argument, typed: str) -> Any:
    if argument.choices:
        return json.loads(typed) if typed else LEFT_OUT
    typed = plain_breaks(typed)
    if typed == plain_breaks(argument.text):
        return argument.value
    if argument.is_text:
        return typed if typed or argument.is_required else LEFT_OUT
    if not typed.strip():
        return LEFT_OUT
    if argument.value is None and _types(argument.schema) == ["string"]:
        return typed
    if "\\u0000" in typed:
        raise ValueError("U+0000")
    return from_json(typed, allow_inf_nan=False)


def _types(schema: dict[str, Any]) -> list[str]:
    """Apart from null."""
    choices = [schema, *(_as(dict, choice) for choice in _as(list, schema.get("anyOf")))]
    named = [name for choice in choices for name in _as(list, choice.get("type")) or [choice.get("type")]]
    return [name for name in named if isinstance(name, str) and name != "null"]


def _as(kind: type, value: Any) -> Any:
    return value if isinstance(value, kind) else kind()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
