"""The forms of an account's page."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from outbox import invisible
from outbox.integrations.mail.connecting.login_forms import AddressField
from outbox.integrations.mail.folders import Folder, with_role
from outbox.integrations.mail.models import Identity, MailAccount

ROLES = {"sent": _("Sent"), "drafts": _("Drafts"), "archive": _("Archive"), "trash": _("Trash"), "junk": _("Junk")}


def all_visible(text: str) -> None:
    if character := invisible.first(text.replace("\r\n", "\n")):
        raise forms.ValidationError(_("This holds the invisible character %(name)s."), params={"name": character})


def single_line(text: str) -> None:
    if re.search(r"[\r\n]", text):
        raise forms.ValidationError(_("This has to be one line."))
    all_visible(text)


class SettingsForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=254,
        validators=[single_line],
        help_text=_("What you and your agents call this account."),
    )
    archive_pattern = forms.CharField(
        label=_("Archive by date"),
        max_length=200,
        required=False,
        validators=[single_line],
        widget=forms.TextInput({"placeholder": "Archive/{YYYY}"}),
        help_text=_("{YYYY} and {MM} stand for the year and month an email arrived. Empty: the archive folder."),
    )
    files_sent_copy = forms.BooleanField(
        label=_("The provider files sent mail by itself"),
        required=False,
        help_text=_("Tick this if sent mail shows up twice. Otherwise Ironbrain puts a copy in Sent."),
    )

    def __init__(self, data: Any, account: MailAccount) -> None:
        super().__init__(data, initial={name: getattr(account, name) for name in self.base_fields})
        if not account.imap_url:
            del self.fields["archive_pattern"], self.fields["files_sent_copy"]

    def clean_archive_pattern(self) -> str:
        pattern = re.sub(r"(?i)\{(yyyy|mm)\}", lambda match: match[0].upper(), self.cleaned_data["archive_pattern"])
        if re.search(r"[{}*%]", re.sub(r"\{(YYYY|MM)\}", "", pattern)):
            raise forms.ValidationError(_("Only {YYYY} and {MM} can be filled in, and a name cannot have * or %."))
        if pattern and pattern.strip("/ ").upper() in ("", "INBOX"):
            raise forms.ValidationError(_("Name a folder other than the inbox, such as Archive/{YYYY}."))
        return pattern


class IdentityForm(forms.ModelForm):  # type: ignore[type-arg]
    address = AddressField(help_text=_("Your provider has to allow sending as this address."))

    class Meta:
        model = Identity
        fields = ("name", "address", "signature", "is_default")
        labels = {"is_default": _("Send as this unless an agent names another")}
        help_texts = {
            "name": _("What recipients see as the sender."),
            "signature": _("Plain text, added below each email. You see it in the preview."),
        }
        widgets = {"signature": forms.Textarea({"rows": 5})}

    def clean_name(self) -> str:
        single_line(name := self.cleaned_data["name"])
        return " ".join(name.split())

    def clean_signature(self) -> str:
        all_visible(signature := self.cleaned_data["signature"])
        return "\n".join(signature.splitlines())


class FoldersForm(forms.Form):
    hidden = forms.MultipleChoiceField(label=_("Hide from agents"), required=False, widget=forms.CheckboxSelectMultiple)
    hidden_before = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, account: MailAccount, folders: list[Folder]) -> None:
        """`folders` carry the roles that they have without a person's choice."""
        hidden = account.hidden_folders
        super().__init__(data, initial={"hidden": hidden, "hidden_before": hidden, **account.folder_roles})
        self.account = account
        names = sorted(
            {folder.name for folder in folders} | set(hidden), key=lambda name: (name != "INBOX", name.lower())
        )
        self.fields["hidden"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        usable = {folder.name for folder in folders if folder.selectable and folder.role != "inbox"}
        for role, label in ROLES.items():
            found = with_role(folders, role)
            automatic = _("Automatic: %(name)s") % {"name": found.name if found else _("none found")}
            choices = [("", automatic), *((name, name) for name in names if name in usable)]
            self.fields[role] = forms.ChoiceField(label=label, required=False, choices=choices)

    def roles(self) -> list[forms.BoundField]:
        return [self[role] for role in ROLES]

    def clean(self) -> None:
        chosen = list(self._chosen_roles().values())
        if len(chosen) != len(set(chosen)):
            raise forms.ValidationError(_("A folder can have only one role."))

    def settings(self) -> dict[str, Any]:
        # What became hidden while the page was open, as a renamed folder does, stays hidden.
        before = self.cleaned_data["hidden_before"]
        since = [name for name in self.account.hidden_folders if not (isinstance(before, list) and name in before)]
        return {"folder_roles": self._chosen_roles(), "hidden_folders": sorted({*self.cleaned_data["hidden"], *since})}

    def _chosen_roles(self) -> dict[str, str]:
        return {role: self.cleaned_data[role] for role in ROLES if self.cleaned_data.get(role)}
