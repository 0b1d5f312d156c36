from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext_lazy as _

from outbox.fields import LinesField, as_field_error
from outbox.integrations.mail.actions.letters import Letter, address_of
from outbox.integrations.mail.addresses import parse_addresses
from outbox.integrations.mail.models import Identity


class AddressesField(forms.CharField):
    def validate(self, value: str) -> None:
        with as_field_error():
            parse_addresses(value)


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> "list[UploadedFile[bytes]]":
        return [super(FilesField, self).clean(each) for each in data or ()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(data)


class LetterForm(forms.Form):
    sender = forms.ChoiceField(label=_("From"))
    to = AddressesField(label=_("To"), required=False)
    cc = AddressesField(label=_("Cc"), required=False)
    bcc = AddressesField(label=_("Bcc"), required=False)
    subject = forms.CharField(label=_("Subject"), required=False)
    body = LinesField(label=_("Message"), required=False, strip=False, widget=forms.Textarea({"rows": 12}))
    is_markdown = forms.BooleanField(label=_("Format it as Markdown"), required=False)
    signed = forms.BooleanField(label=_("Add the signature"), required=False)
    quoted = forms.BooleanField(label=_("Include the original's text"), required=False)
    attachments = forms.MultipleChoiceField(label=_("Attachments"), required=False, widget=forms.CheckboxSelectMultiple)
    uploads = FilesField(label=_("Add files"), required=False, allow_empty_file=True)
    send_at = forms.DateTimeField(
        label=_("Send later"),
        required=False,
        help_text=_("Leave it empty to send on confirming."),
        widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
    )

    def __init__(self, letter: Letter, identities: Sequence[Identity], data: Any, files: Any, *, sends: bool) -> None:
        super().__init__(data, files, initial=_initial(letter))
        self.fields["sender"].choices = [(each.address, str(address_of(each))) for each in identities]  # type: ignore[attr-defined]
        self.fields["attachments"].choices = [  # type: ignore[attr-defined]
            (file.key, f"{file.name} ({filesizeformat(file.size)})") for file in letter.attachments
        ]
        if letter.body_html:
            self.fields["body"].help_text = _("Changing the text drops the draft's formatting.")
        applies = {
            "signed": any(identity.signature for identity in identities),
            "quoted": letter.quote,
            "attachments": letter.attachments,
            "send_at": sends,
        }
        self.fields = {name: field for name, field in self.fields.items() if applies.get(name, True)}
        # Someone who picks another identity expects its signature, though this one has none.
        if not any(each.signature for each in identities if each.address.lower() == letter.sender.key):
            self.initial["signed"] = True


def _initial(letter: Letter) -> dict[str, Any]:
    return {
        "sender": letter.sender.address,
        **{name: ", ".join(map(str, getattr(letter, name))) for name in ("to", "cc", "bcc")},
        "subject": letter.subject,
        "body": letter.body,
        "is_markdown": letter.format == "markdown",
        "signed": bool(letter.signature),
        "quoted": True,
        "attachments": [file.key for file in letter.attachments],
        "send_at": letter.send_at and letter.send_at.replace(second=0, microsecond=0),
    }
