"""The settings page for the mode of each kind, and for allowMcpConfirm."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page
from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.accounts.models import Permission
from outbox import policy
from outbox.kinds import KINDS, ActionKind
from outbox.models import Mode
from outbox.rules import set_allow_mcp_confirm, set_mode


class RuleForm(forms.Form):
    # The hidden initial values keep a page left open from undoing a rule that was tightened since.
    mode = forms.ChoiceField(choices=Mode.choices, show_hidden_initial=True)
    percent = forms.IntegerField(min_value=0, max_value=100, show_hidden_initial=True)

    def __init__(self, kind: ActionKind[Any, Any], setting: policy.Setting, data: Any) -> None:
        super().__init__(
            data, prefix=kind.name, initial={"mode": setting.mode, "percent": round(setting.threshold * 100)}
        )
        self.kind, self.setting = kind, setting
        if kind.always_asks or kind.loosened_per_tool:
            self.fields["mode"].choices = [(mode, mode.label) for mode in (Mode.ASK, Mode.DENY)]  # type: ignore[attr-defined]

    def save(self, caller: Caller) -> None:
        mode = self.cleaned_data["mode"] if "mode" in self.changed_data else self.setting.mode
        threshold = self.cleaned_data["percent"] / 100 if "percent" in self.changed_data else self.setting.threshold
        if self.has_changed():
            set_mode(caller, self.kind.name, mode, threshold)


@member_page
def rules(request: HttpRequest, caller: Caller) -> HttpResponse:
    current = policy.Policy(caller.organization.id)
    kinds = sorted((kind for kind in KINDS.values() if kind.route or kind.is_read), key=lambda kind: not kind.is_read)
    rule_forms = [RuleForm(kind, current.setting(kind, caller.person.id), request.POST or None) for kind in kinds]
    if request.method == "POST" and all(form.is_valid() for form in rule_forms):
        with transaction.atomic():
            for form in rule_forms:
                form.save(caller)
        messages.success(request, _("Your rules are saved."))
        return redirect("policy")
    labels = {name: account_kind.label for name, account_kind in ACCOUNT_KINDS.items()} | {"": _("Setting up")}
    context = {
        "groups": [(label, [f for f in rule_forms if f.kind.account_kind == name]) for name, label in labels.items()],
        "organization": caller.organization,
        "may_decide": caller.may(Permission.DECIDE),
        "may_manage": caller.may(Permission.MANAGE),
        "daily_cap": policy.AUTOMATIC_PER_DAY,
    }
    return render(request, "outbox/rules.html", context)


@require_POST
@member_page
def mcp_confirm(request: HttpRequest, caller: Caller) -> HttpResponse:
    allowed = request.POST.get("allow") == "true"
    set_allow_mcp_confirm(caller, allowed)
    messages.success(request, _("Agents can now be allowed to confirm.") if allowed else _("Only people confirm now."))
    return redirect("policy")
