from typing import Any

from allauth.account.forms import ChangePasswordForm
from django import forms
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts import people, sharing
from ironbrain.accounts.models import ConnectedAccount, Invitation, Membership, Organization, Person, Role, Share


def _zone_choices() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in people.time_zones().values()]


class PasswordChangeForm(ChangePasswordForm):  # type: ignore[misc]
    """allauth's form, worded like our other password forms."""

    labels = {"oldpassword": _("Current password"), "password1": _("New password"), "password2": _("Password, again")}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for name, field in self.fields.items():
            field.label, field.help_text = self.labels[name], ""
            del field.widget.attrs["placeholder"]
        self.fields["password1"].help_text = NewPasswordForm.base_fields["password"].help_text


class NewPasswordForm(forms.Form):
    password = forms.CharField(
        label=_("Password"),
        strip=False,
        validators=[validate_password],
        help_text=_("At least 10 characters, and not a common one."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    password_again = forms.CharField(
        label=_("Password, again"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean_password_again(self) -> str:
        again: str = self.cleaned_data["password_again"]
        if self.cleaned_data.get("password", again) != again:
            raise forms.ValidationError(_("The two passwords differ."))
        return again


class JoinForm(NewPasswordForm):
    name = forms.CharField(label=_("Your name"), max_length=100, widget=forms.TextInput({"autocomplete": "name"}))
    email = forms.EmailField(
        label=_("Email address"), max_length=254, widget=forms.EmailInput({"autocomplete": "username"})
    )
    organization = forms.CharField(
        label=_("Organization"), max_length=100, help_text=_("A company, a family, or just you.")
    )
    time_zone = forms.ChoiceField(label=_("Time zone"), choices=_zone_choices, initial="UTC")

    field_order = ["name", "email", "organization", "time_zone"]

    def __init__(self, invitation: Invitation, data: Any) -> None:
        super().__init__(data, initial={"email": invitation.email})
        self.fields["time_zone"].widget.attrs["data-guess-time-zone"] = not self.is_bound
        if invitation.organization:
            self.fields["email"].disabled = True
            del self.fields["organization"]


class ProfileForm(forms.ModelForm):  # type: ignore[type-arg]
    time_zone = forms.ChoiceField(
        label=_("Time zone"), choices=_zone_choices, help_text=_("Pages show times in it, and your agents use it.")
    )
    language = forms.ChoiceField(
        label=_("Language"),
        required=False,
        choices=[("", _("Same as the browser")), *settings.LANGUAGES],
        help_text=_("For pages and notifications."),
    )

    class Meta:
        model = Person
        fields = ["name", "time_zone", "language"]


class OrganizationForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Organization
        fields = ["name"]


class RoleForm(forms.Form):
    role = forms.ChoiceField(label=_("Role"), initial=Role.MEMBER)

    def __init__(self, manager: Membership, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        choices = [(role.value, role.label) for role in people.grantable_roles(manager)]
        self.fields["role"].choices = choices  # type: ignore[attr-defined]


class InviteForm(RoleForm):
    email = forms.EmailField(label=_("Email address"), max_length=254)


class MemberField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Membership) -> str:
        # With the address, because anyone can take a colleague's name.
        return f"{obj.person.email} ({obj.person.name})" if obj.person.name else obj.person.email


class ShareForm(forms.Form):
    member = MemberField(Membership.objects.none(), label=_("Share with"), empty_label=_("Choose a member"))
    level = forms.ChoiceField(
        label=_("Access"), choices=Share.Level.choices, widget=forms.RadioSelect, initial=Share.Level.USER
    )

    def __init__(self, account: ConnectedAccount, data: Any = None) -> None:
        super().__init__(data, auto_id="share_%s")
        self.members = sharing.colleagues(account)
        self.fields["member"].queryset = self.members  # type: ignore[attr-defined]
