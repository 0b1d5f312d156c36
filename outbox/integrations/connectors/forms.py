from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ironbrain.network.addresses import LONGEST_URL
from outbox.models import Mode

from .connecting import LONGEST_NAME, Token


def token_field() -> forms.CharField:
    return forms.CharField(
        label=_("Token"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("Empty if the server needs none, or signs in by OAuth. It is stored encrypted; no agent sees it."),
    )


class SettingsForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=LONGEST_NAME)
    url = forms.CharField(
        label=_("Address"),
        max_length=LONGEST_URL,
        widget=forms.TextInput({"placeholder": "https://mcp.example.org/mcp", "inputmode": "url"}),
        help_text=_("The server's Streamable HTTP address. Agents see only its host."),
    )
    secret = token_field()
    header = forms.CharField(
        label=_("Header"),
        required=False,
        max_length=100,
        help_text=_("Only if the token goes in a header of its own, such as X-API-Key."),
    )

    def token(self) -> Token:
        return Token.read(self.cleaned_data["secret"], self.cleaned_data["header"])


class ChangeForm(SettingsForm):
    forget = forms.BooleanField(label=_("Forget the stored login"), required=False)

    def __init__(self, data: Any, *, name: str, url: str, header: str, has_login: bool) -> None:
        super().__init__(data, initial={"name": name, "url": url, "header": header})
        self.fields["url"].help_text = _("A new address gets neither the stored login nor what you have allowed.")
        if has_login:
            self.fields["secret"].help_text = _("Empty: the stored login stays.")
        else:
            del self.fields["forget"]
        if not url:
            self.fields = {"name": self.fields["name"]}

    def new_token(self) -> Token | None:
        if self.cleaned_data.get("forget") and not self.cleaned_data["secret"]:
            return Token()
        return self.token() if self.cleaned_data.get("secret") or "header" in self.changed_data else None


class SignInForm(forms.Form):
    scope = forms.CharField(
        label=_("Scopes"), required=False, max_length=2000, help_text=_("Empty: those that the server asks for.")
    )
    client_id = forms.CharField(
        label=_("Client ID"),
        required=False,
        max_length=500,
        help_text=_("Only for a server at which you have to register Ironbrain yourself."),
    )
    client_secret = forms.CharField(
        label=_("Client secret"), required=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )


class OfferForm(forms.Form):
    is_offered = forms.BooleanField(label=_("Offer it to agents"), required=False)
    mode = forms.ChoiceField(label=_("Mode"), choices=Mode.choices)
    threshold = forms.FloatField(
        label=_("Confidence needed"),
        min_value=0,
        max_value=1,
        help_text=_("From 0 to 1. Confidence is the agent's own claim."),
    )
