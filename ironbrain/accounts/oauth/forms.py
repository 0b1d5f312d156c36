"""What an agent may do, and with which accounts: asked alike for an OAuth client and a personal token."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.accounts.models import Audience, Permission
from ironbrain.accounts.scopes import ADMIN, DEFAULT_SCOPES, SCOPES, expand
from ironbrain.accounts.tokens import DEFAULT_LIFETIME

LEVELS = {
    "read": _("Read only"),
    "draft": _("Read and draft"),
    "propose": _("Propose everything"),
    "custom": _("Choose scope by scope"),
}


def presets(offered: Collection[str]) -> dict[str, list[str]]:
    """The scopes behind each level that makes a difference. What goes beyond the default is chosen one by one."""
    everything = expand(offered) & expand(DEFAULT_SCOPES)
    read = {scope for scope in everything if ":" not in scope}
    levels = {"read": read, "draft": read | everything & {"mail:draft"}, "propose": everything}
    distinct: dict[str, list[str]] = {}
    for level, scopes in levels.items():
        if scopes and _widest(scopes) not in distinct.values():
            distinct[level] = _widest(scopes)
    return distinct


def _widest(scopes: Iterable[str]) -> list[str]:
    held = set(scopes)
    return [scope for scope in SCOPES if scope in held and scope not in expand(held - {scope})]


class AccessForm(forms.Form):
    access = forms.ChoiceField(label=_("What may it do?"), widget=forms.RadioSelect)
    scopes = forms.MultipleChoiceField(label=_("Scopes"), widget=forms.CheckboxSelectMultiple, required=False)
    reach = forms.ChoiceField(
        label=_("With which accounts?"),
        widget=forms.RadioSelect,
        choices={"all": _("All my accounts, also those I connect later"), "some": _("Only those I choose")},
        initial="all",
    )
    accounts = forms.MultipleChoiceField(label=_("Accounts"), widget=forms.CheckboxSelectMultiple, required=False)

    def __init__(self, data: QueryDict | None, caller: Caller, offered: Collection[str]) -> None:
        super().__init__(data)
        self.presets = presets(offered)
        levels = [*self.presets, "custom"]
        self._offer("access", {level: LEVELS[level] for level in levels})
        self._offer("scopes", {scope: label for scope, label in SCOPES.items() if scope in expand(offered)})
        named = {
            str(account.id): f"{account.name} ({ACCOUNT_KINDS[account.kind].label})" for account in caller.accounts
        }
        self._offer("accounts", named)
        self.fields["access"].initial = levels[-2] if self.presets else "custom"

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data
        if chosen.get("access") == "custom" and chosen.get("scopes") == []:
            self.add_error("scopes", _("Choose at least one scope."))
        if chosen.get("reach") == "some" and chosen.get("accounts") == []:
            self.add_error("accounts", _("Choose at least one account."))
        return chosen

    @property
    def granted_scopes(self) -> list[str]:
        return self.presets.get(self.cleaned_data["access"]) or _widest(self.cleaned_data["scopes"])

    @property
    def account_ids(self) -> list[str] | None:
        return sorted(self.cleaned_data["accounts"]) if self.cleaned_data["reach"] == "some" else None

    def _offer(self, name: str, choices: dict[str, Any]) -> None:
        self.fields[name].choices = choices  # type: ignore[attr-defined]


class TokenForm(AccessForm):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("Shown with everything it proposes."))
    days = forms.TypedChoiceField(
        label=_("Expires after"),
        coerce=int,
        choices={7: _("7 days"), 30: _("30 days"), 90: _("90 days"), 365: _("A year")},
        initial=DEFAULT_LIFETIME.days,
    )
    audience = forms.ChoiceField(
        label=_("Works on"), choices=[("", _("MCP and REST")), *Audience.choices], required=False
    )

    def __init__(self, data: QueryDict | None, caller: Caller) -> None:
        super().__init__(data, caller, SCOPES.keys() - (set() if caller.may(Permission.MANAGE) else {ADMIN}))

    @property
    def lifetime(self) -> timedelta:
        return timedelta(days=self.cleaned_data["days"])
