"""Writing, changing and removing a rule. Nothing is saved until its effect on the last 30 days has been shown."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page
from ironbrain.catalog.errors import Refusal
from outbox import policy, rules, simulation
from outbox.access import access_action
from outbox.content import sha256
from outbox.kinds import KINDS
from outbox.models import Mode, Rule, Status
from outbox.pages.rules import wording
from outbox.pages.rules.forms import RuleForm, values_of
from outbox.rules import Change


@member_page
def new(request: HttpRequest, caller: Caller, *, floor: bool = False) -> HttpResponse:
    """With `kind`, it starts from that kind's present mode."""
    kind = KINDS.get(request.GET.get("kind", ""))
    rule = Rule(organization=caller.organization, owner=None if floor else caller.person, mode=Mode.ASK)
    if kind and not floor:
        rule = rules.own_rule(caller, kind=kind.name)
        rule.mode = rule.mode or kind.default_mode
    return _edit(request, caller, rule) or _saved(request)


@member_page
def change(request: HttpRequest, caller: Caller, rule_id: UUID) -> HttpResponse:
    return _edit(request, caller, rules.access_rule(caller, rule_id)) or _saved(request)


@member_page
def like(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponse:
    action = access_action(caller, action_id)
    if not rules.may_generalize(caller, action):
        raise Refusal("conflict", _("No rule is proposed for this action."), _("You can write one in the settings."))
    if page := _edit(request, caller, rules.narrowest_rule(caller, action), action=action):
        return page
    waits = action.status == Status.PENDING
    messages.success(request, _("The rule is saved. This action still waits for you.") if waits else _("Rule saved."))
    return redirect("outbox-action", action.id)


@member_page
def remove(request: HttpRequest, caller: Caller, rule_id: UUID) -> HttpResponse:
    removal = Change(removed=[rules.access_rule(caller, rule_id)])
    if _applied(request, caller, removal):
        messages.success(request, _("The rule is removed."))
        return redirect("policy")
    return render(request, "outbox/rules/remove.html", _outcome(request, caller, removal))


@member_page
def tidying(request: HttpRequest, caller: Caller) -> HttpResponse:
    offer = Change(rules.tidying_rules(caller))
    if not offer.saved:
        return redirect("policy")
    if _applied(request, caller, offer):
        messages.success(request, _("Agents now tidy without asking. You can undo each step in the Outbox."))
        return redirect("policy")
    return render(request, "outbox/rules/tidying.html", _outcome(request, caller, offer))


def trial(request: HttpRequest, caller: Caller, change: Change, back: str) -> HttpResponse | None:
    """For another page's form that changes rules: shows the effect and posts the form again. None once it was seen."""
    for rule in change.saved:
        rules.require_author(caller, rule)
    if not change.saved or _is_seen(request, caller, change):
        return None
    posted = [(name, values) for name, values in request.POST.lists() if name not in ("seen", "csrfmiddlewaretoken")]
    context = _outcome(request, caller, change) | {"posted": posted, "back": back}
    return render(request, "outbox/rules/trial.html", context)


def _saved(request: HttpRequest) -> HttpResponse:
    messages.success(request, _("Rule saved."))
    return redirect("policy")


def _edit(request: HttpRequest, caller: Caller, rule: Rule, **context: Any) -> HttpResponse | None:
    """The page, or for htmx its lower part; None once the rule is saved."""
    rules.require_author(caller, rule)
    form = RuleForm(caller, rule, request.POST if request.method == "POST" else values_of(rule))
    context |= {"form": form, "rule": rule, "is_stored": not rule._state.adding}
    # A blank form applies to all history, which is slow to replay, so its page comes first and fetches that.
    if (request.method == "POST" or rule.kind) and form.is_valid():
        edited = Change([form.as_rule()])
        if _applied(request, caller, edited):
            return None
        context |= _outcome(request, caller, edited)
    return render(request, f"outbox/rules/{'saving' if 'HX-Request' in request.headers else 'edit'}.html", context)


def _applied(request: HttpRequest, caller: Caller, change: Change) -> bool:
    if is_seen := _is_seen(request, caller, change):
        rules.apply(caller, change)
    return is_seen


def _is_seen(request: HttpRequest, caller: Caller, change: Change) -> bool:
    return _is_submitted(request) and request.POST.get("seen") == _seal(caller, change)


def _is_submitted(request: HttpRequest) -> bool:
    return request.method == "POST" and "HX-Request" not in request.headers


def _seal(caller: Caller, change: Change) -> str:
    """Differs once the form or the stored rules do, so a page left open cannot undo what was tightened since."""
    current = policy.Policy(caller.organization.id).rules
    states = (current, change.applied_to(current))
    described = [sorted(repr((rule.owner_id, values_of(rule))) for rule in state) for state in states]
    return sha256(repr(described).encode())


def _outcome(request: HttpRequest, caller: Caller, change: Change) -> dict[str, Any]:
    result = simulation.simulate(caller, change)
    current = policy.Policy(caller.organization.id).rules
    fates = [(*words, result.before[fate], result.after[fate]) for fate, words in wording.FATES.items()]
    return {
        "seen": _seal(caller, change),
        "was_stale": _is_submitted(request),
        "simulation": result,
        "total": result.after.total(),
        "most_replayed": simulation.MOST_REPLAYED,
        "fates": [fate for fate in fates if any(fate[2:])],
        "examples": [(action, *wording.FATES[fate], mistake) for action, fate, mistake in result.examples],
        "saved": list(map(wording.of_rule, change.saved)),
        "displaced": list(map(wording.of_rule, change.displaced(current))),
        "overruling": list(map(wording.of_rule, _overruling(caller, change, change.applied_to(current)))),
    }


def _overruling(caller: Caller, change: Change, after: list[Rule]) -> list[Rule]:
    """Stricter rules that decide even the very case which a new rule describes."""
    settings = [
        (rule, policy.Policy(caller.organization.id, after).decide(_case_of(rule, rule.owner_id)))
        for rule in change.saved
        if rule.kind and rule.owner_id
    ]
    return list({s.rule.id: s.rule for rule, s in settings if s.rule and s.mode != rule.mode}.values())


def _case_of(rule: Rule, owner_id: UUID) -> policy.Case:
    return policy.Case(KINDS[rule.kind], owner_id, rule.agent_id, rule.account_id, rule.conditions)
