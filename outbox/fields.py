"""What the integrations' forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from ironbrain.catalog.errors import Refusal
from ironbrain.stored_text import translated
from outbox.text import plain_breaks

VERBATIM = {"autocapitalize": "none", "autocomplete": "off", "spellcheck": "false"}


class LinesField(forms.CharField):
    """Browsers send CRLF for each line break, which alone is no edit."""

    def to_python(self, value: Any) -> str:
        return plain_breaks(super().to_python(value) or "")


@contextmanager
def as_field_error() -> Iterator[None]:
    """Lets a form check a value with the function that checks an agent's."""
    try:
        yield
    except Refusal as refusal:
        raise forms.ValidationError(translated(refusal.message)) from None
