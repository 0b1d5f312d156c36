"""The form for one rule. It refuses a condition that could never hold: such a rule would only seem to protect."""

import re
from collections import Counter
from typing import Any

from django import forms
from django.core.validators import validate_email
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.accounts.models import Agent, ConnectedAccount
from outbox import invisible, policy, rules
from outbox.kinds import KINDS, ActionKind
from outbox.models import DEFAULT_THRESHOLD, Mode, Rule
from outbox.pages.rules.wording import EVERY_KIND
from outbox.reads import in_ascii

MOST_RECIPIENTS = 200
ALLOWING = (Mode.ALLOW_ALWAYS, Mode.ALLOW_AUTO)
CONDITIONS = ("recipients", "folder", "tool", "target")
NAME_BEFORE_ADDRESS = re.compile(r'(?:"[^"<>\n]{0,200}"[ ]*|(?<![^\s,;])[^\n,;<>@".]{0,200})<([^<>]*)>')


def kinds_by_area() -> list[tuple[Any, list[ActionKind[Any, Any]]]]:
    kinds = sorted((kind for kind in KINDS.values() if kind.route or kind.is_read), key=lambda kind: not kind.is_read)
    labels = {name: account_kind.label for name, account_kind in ACCOUNT_KINDS.items()} | {"": _("Setting up")}
    return [(label, found) for area, label in labels.items() if (found := [k for k in kinds if k.account_kind == area])]


def conditions_for(kind_name: str) -> tuple[str, ...]:
    return policy.conditions_of(KINDS[kind_name]) if kind_name in KINDS else ("recipients", "target")


class KindSelect(forms.Select):
    """Tells the stylesheet which fields each kind takes, and what to caution against."""

    def create_option(self, name: str, value: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        option, kind = super().create_option(name, value, *arguments, **options), KINDS.get(value)
        traits = {"reaches": not kind or kind.reaches_others, "destroys": kind and kind.destroys}
        traits["acts"] = not (kind and kind.is_read)
        option["attrs"]["data-has"] = " ".join([*conditions_for(value), *filter(traits.get, traits)])
        return option


class RuleForm(forms.Form):
    kind = forms.ChoiceField(label=_("Action"), required=False, widget=KindSelect)
    agent = forms.ModelChoiceField(Agent.objects.none(), label=_("Agent"), required=False, empty_label=_("Any agent"))
    account = forms.ModelChoiceField(
        ConnectedAccount.objects.none(), label=_("Account"), required=False, empty_label=_("Any account")
    )
    recipients = forms.CharField(
        label=_("Recipients"),
        required=False,
        max_length=50_000,
        widget=forms.Textarea({"rows": 2, "placeholder": "kim@example.org, @example.com", "spellcheck": "false"}),
        help_text=_("Addresses or whole domains. To allow, every recipient must be listed; to stop, one is enough."),
    )
    no_recipients = forms.BooleanField(label=_("Only if it has no recipients or attendees"), required=False)
    target = forms.ChoiceField(
        label=_("Room or calendar"),
        required=False,
        help_text=_("Those of the last 30 days' actions are offered."),
    )
    folder = forms.CharField(
        label=_("Into the folder"),
        required=False,
        max_length=255,
        widget=forms.TextInput({"placeholder": _("Any folder")}),
    )
    tool = forms.CharField(
        label=_("Tool"), required=False, max_length=255, widget=forms.TextInput({"placeholder": _("Any tool")})
    )
    mode = forms.ChoiceField(label=_("Then"), choices=Mode.choices, widget=forms.RadioSelect)
    percent = forms.IntegerField(
        label=_("Confidence of at least (%)"),
        required=False,
        min_value=0,
        max_value=100,
        help_text=_("The agent's own claim. A tricked agent can claim any."),
    )
    daily_cap = forms.IntegerField(
        label=_("Daily cap"),
        required=False,
        min_value=1,
        max_value=1_000_000,
        help_text=_("Once this many have run in 24 hours, it asks."),
    )
    two_approvers = forms.BooleanField(
        label=_("Two different people have to confirm"),
        required=False,
        help_text=_("The account must be shared with a second approver, or nothing can be confirmed."),
    )

    def __init__(self, caller: Caller, rule: Rule, data: Any = None) -> None:
        super().__init__(data, initial=values_of(rule))
        self.rule, self.targets = rule, rules.recent_targets(caller, rule)
        fields: dict[str, Any] = self.fields
        areas = [(label, [(kind.name, kind.label) for kind in kinds]) for label, kinds in kinds_by_area()]
        fields["kind"].choices = [("", EVERY_KIND), *areas]
        fields["target"].choices = [("", _("Any room or calendar")), *_told_apart(self.targets)]
        accounts = ConnectedAccount.objects.filter(organization=caller.organization).order_by("name")
        fields["account"].queryset = accounts.filter(owner=rule.owner_id) if rule.owner_id else accounts
        fields["agent"].queryset = _agents(caller, rule)
        fields["agent"].label_from_instance = lambda a: a.name if a.person == caller.person else f"{a} ({a.person})"

    def clean_recipients(self) -> list[str]:
        bare = NAME_BEFORE_ADDRESS.sub(r" \1 ", self.cleaned_data["recipients"])
        patterns = sorted(set(map(_pattern, bare.replace(",", " ").replace(";", " ").split())))
        if len(patterns) > MOST_RECIPIENTS:
            raise forms.ValidationError(_("A rule can name at most %(most)d."), params={"most": MOST_RECIPIENTS})
        return patterns

    def clean(self) -> None:
        if self.errors:
            return
        typed = self.cleaned_data
        for name in CONDITIONS:
            if typed[name] and name not in conditions_for(typed["kind"]):
                self.add_error(name, _("This does not apply to that kind of action. Leave it empty."))
        if not self.errors and (kind := KINDS.get(typed["kind"])):
            self._check_against(kind)

    def _check_against(self, kind: ActionKind[Any, Any]) -> None:
        typed = dict(self.cleaned_data)
        if typed["account"] and typed["account"].kind != kind.account_kind:
            self.add_error("account", _("That kind of action never happens on this account."))
        if typed["target"] and typed["target"].partition(":")[0] != kind.target_type:
            self.add_error("target", _("That kind of action never happens there."))
        if typed["recipients"] and self._wants_no_recipients():
            self.add_error("no_recipients", _("The rule lists recipients. Remove them, or untick this."))
        if typed["mode"] in ALLOWING and kind.always_asks:
            self.add_error("mode", _("This changes what agents can reach, so a person always has to confirm it."))
        if typed["mode"] in ALLOWING and kind.loosened_per_tool and not (typed["tool"] and typed["account"]):
            self.add_error("tool", _("Tools are allowed one by one. Choose the account, and name its tool."))

    def _wants_no_recipients(self) -> bool:
        """Only to allow: an agent would shake off a stricter rule by adding a recipient."""
        typed = self.cleaned_data
        return typed["no_recipients"] and typed["mode"] in ALLOWING and "no_recipients" in conditions_for(typed["kind"])

    def as_rule(self) -> Rule:
        """The rule with the valid form's values, not saved yet."""
        rule, typed = self.rule, self.cleaned_data
        for name in ("kind", "agent", "account", "mode", *CONDITIONS):
            setattr(rule, name, typed[name])
        rule.target_name, rule.no_recipients = self.targets.get(rule.target, ""), self._wants_no_recipients()
        is_read = rule.kind in KINDS and KINDS[rule.kind].is_read
        rule.threshold = DEFAULT_THRESHOLD if typed["percent"] is None else typed["percent"] / 100
        rule.daily_cap = typed["daily_cap"] if rule.mode in ALLOWING and not is_read else None
        rule.approvers = 2 if typed["two_approvers"] and rule.mode == Mode.ASK else 1
        return rule


def values_of(rule: Rule) -> dict[str, Any]:
    return {
        **{
            name: getattr(rule, name)
            for name in ("kind", "folder", "tool", "target", "no_recipients", "mode", "daily_cap")
        },
        "agent": rule.agent_id,
        "account": rule.account_id,
        "recipients": ", ".join(rule.recipients),
        "percent": round(rule.threshold * 100),
        "two_approvers": rule.approvers > 1,
    }


def _told_apart(targets: dict[str, str]) -> list[tuple[str, str]]:
    """Anyone can give a room the name of another, so equal names are shown with their ids."""
    names = {key: invisible.strip(name) for key, name in targets.items()}
    counts = Counter(names.values())
    labels = {key: name if name and counts[name] == 1 else f"{name} ({key})" for key, name in names.items()}
    return sorted(labels.items(), key=lambda choice: choice[1].casefold())


def _agents(caller: Caller, rule: Rule) -> QuerySet[Agent]:
    """Those that the rule could meet. One that it names already stays, or saving would widen it to all."""
    live = Q(revoked_at=None, membership__isnull=False)
    if rule.owner_id:
        live &= Q(person=rule.owner_id) | Q(membership__shares__account__owner=rule.owner_id)
    agents = Agent.objects.filter(live | Q(id=rule.agent_id), organization=caller.organization)
    return agents.select_related("person").order_by("name").distinct()


def _pattern(typed: str) -> str:
    bare = re.sub(r"^(?:mailto:|\*(?=@))", "", typed.lower().strip("'\"")).rstrip(".")
    pattern = in_ascii(bare if "@" in bare else f"@{bare}")
    try:
        validate_email(f"x{pattern}" if pattern.startswith("@") else pattern)
    except forms.ValidationError:
        pattern = ""
    if not pattern or not pattern.isascii() or "*" in pattern:
        message = _("“%(typed)s” is neither an address nor a domain. Write kim@example.org or @example.org.")
        raise forms.ValidationError(message, params={"typed": typed[:80]})
    return pattern
