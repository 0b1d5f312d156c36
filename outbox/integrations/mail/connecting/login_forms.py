"""The forms that say where and as whom to log in."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.providers.presets import PRESETS, Preset, preset_for_servers
from ironbrain.network.endpoints import DEFAULT_PORTS, Endpoint, ascii_host
from outbox.fields import VERBATIM, as_field_error
from outbox.integrations.mail.addresses import parse_address
from outbox.integrations.mail.connecting.certificates import Certificate, describe, untrusted_certificate
from outbox.integrations.mail.connecting.discovery import Servers
from outbox.integrations.mail.connecting.services import Login
from outbox.integrations.mail.models import MailAccount

PROTOCOLS = {"imap": _("Incoming (IMAP)"), "smtp": _("Outgoing (SMTP)")}


class AddressField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        widget = forms.TextInput({**VERBATIM, "inputmode": "email", "placeholder": "name@example.org"})
        super().__init__(label=_("Email address"), max_length=400, widget=widget, **options)

    def clean(self, value: Any) -> str:
        with as_field_error():
            return parse_address(super().clean(value)).address


class AddressForm(forms.Form):
    address = AddressField()
    provider = forms.ChoiceField(
        label=_("Provider"),
        required=False,
        choices=[
            ("", _("Find it from the address")),
            *sorted(((key, preset.name) for key, preset in PRESETS.items()), key=lambda choice: str(choice[1]).lower()),
            ("manual", _("Another: I will enter the servers")),
        ],
    )


class HostField(forms.CharField):
    def clean(self, value: Any) -> str:
        host = super().clean(value)
        try:
            return ascii_host(host) if host else ""
        except ValueError:
            raise forms.ValidationError(_("Enter only the server's name, such as mail.example.org.")) from None


class CertificateField(forms.CharField):
    def clean(self, value: Any) -> Certificate | None:
        try:
            return describe(pem) if (pem := super().clean(value)) else None
        except ValueError:
            raise forms.ValidationError(_("That is not a certificate.")) from None


@dataclass(frozen=True)
class ServerFields:
    protocol: str
    label: object
    host: forms.BoundField
    port: forms.BoundField
    security: forms.BoundField
    certificate: Certificate | None
    is_trusted: bool

    @property
    def summary(self) -> str:
        security = "STARTTLS" if self.security.value() == "starttls" else "TLS"
        return " · ".join(str(part) for part in (self.port.value(), security) if part)


class LoginForm(forms.Form):
    password = forms.CharField(
        label=_("Password"), strip=False, max_length=1000, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    username = forms.CharField(
        label=_("User name"),
        max_length=254,
        required=False,
        widget=forms.TextInput({**VERBATIM, "placeholder": _("The email address")}),
    )
    smtp_username = forms.CharField(
        label=_("User name for SMTP"),
        max_length=254,
        required=False,
        widget=forms.TextInput({**VERBATIM, "placeholder": _("The same")}),
    )

    def __init__(self, data: Any = None, *, known: Servers | MailAccount | None = None) -> None:
        super().__init__(data, initial=_initial(known) if known else {})
        self.offered: dict[str, Certificate | None] = {}
        for protocol in PROTOCOLS:
            self.fields |= _server_fields(protocol)
        if isinstance(known, MailAccount):
            self.fields["password"].required = False
            self.fields["password"].help_text = _("Leave it empty to keep the stored one. A new server needs it again.")

    def login(self) -> Login:
        data = self.cleaned_data
        servers: dict[str, Any] = {}
        for protocol in PROTOCOLS:
            if endpoint := self._endpoint(protocol):
                servers |= {f"{protocol}_url": endpoint.url(protocol), f"{protocol}_certificate": endpoint.certificate}
        return Login(username=data["username"], smtp_username=data["smtp_username"], secret=data["password"], **servers)

    def preset(self) -> Preset | None:
        login = self.login()
        return preset_for_servers(login.imap_url, login.smtp_url)

    def offer_certificates(self) -> None:
        """Of both servers at once, so that the password has to be typed only once more."""
        for protocol in PROTOCOLS:
            if endpoint := self._endpoint(protocol):
                self.offered[protocol] = untrusted_certificate(endpoint, protocol)

    def servers(self) -> list[ServerFields]:
        values = getattr(self, "cleaned_data", self.initial)
        return [
            ServerFields(
                protocol,
                label,
                self[f"{protocol}_host"],
                self[f"{protocol}_port"],
                self[f"{protocol}_security"],
                self.offered.get(protocol) or values.get(f"{protocol}_certificate"),
                is_trusted=not self.offered.get(protocol),
            )
            for protocol, label in PROTOCOLS.items()
        ]

    def _endpoint(self, protocol: str) -> Endpoint | None:
        host, port, security, certificate = (
            self.cleaned_data[f"{protocol}_{part}"] for part in ("host", "port", "security", "certificate")
        )
        starttls = security == "starttls"
        port = port or DEFAULT_PORTS[protocol if starttls else f"{protocol}s"]
        return Endpoint(host, port, starttls, certificate.pem if certificate else "") if host else None


def _server_fields(protocol: str) -> dict[str, forms.Field]:
    securities = [("tls", "TLS"), ("starttls", "STARTTLS")]
    port_widget = forms.NumberInput({"placeholder": _("Usual")})
    return {
        f"{protocol}_host": HostField(label=_("Server"), required=False, widget=forms.TextInput(VERBATIM)),
        f"{protocol}_port": forms.IntegerField(
            label=_("Port"), required=False, min_value=1, max_value=65535, widget=port_widget
        ),
        f"{protocol}_security": forms.ChoiceField(label=_("Encryption"), required=False, choices=securities),
        f"{protocol}_certificate": CertificateField(required=False, max_length=20_000),
    }


def _initial(known: Servers | MailAccount) -> dict[str, Any]:
    initial: dict[str, Any] = {"username": known.username, "smtp_username": known.smtp_username}
    for protocol in PROTOCOLS:
        if url := getattr(known, f"{protocol}_url"):
            endpoint, pem = Endpoint.parse(url, protocol), getattr(known, f"{protocol}_certificate", "")
            initial |= {
                f"{protocol}_host": endpoint.host,
                f"{protocol}_port": endpoint.port,
                f"{protocol}_security": "starttls" if endpoint.starttls else "tls",
                f"{protocol}_certificate": describe(pem) if pem else None,
            }
    return initial
