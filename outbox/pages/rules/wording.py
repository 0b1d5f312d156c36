"""Rules and their effects, in words for people."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from ironbrain.accounts.models import Agent, ConnectedAccount
from outbox import policy
from outbox.kinds import KINDS
from outbox.models import Mode, Rule
from outbox.simulation import Fate

EVERY_KIND = gettext_lazy("Every action but reading")
TONES = {Mode.ALLOW_ALWAYS: "success", Mode.ALLOW_AUTO: "success", Mode.ASK: "info", Mode.DENY: "danger"}
FATES = {
    Fate.RUNS: (gettext_lazy("Runs without asking"), "success"),
    Fate.WARNED: (gettext_lazy("Asks because of a warning"), "warning"),
    Fate.CAPPED: (gettext_lazy("Asks because of a daily cap"), "warning"),
    Fate.ASKS: (gettext_lazy("Asks"), "info"),
    Fate.ASKS_TWO: (gettext_lazy("Asks two people"), "info"),
    Fate.DENIED: (gettext_lazy("Refused"), "danger"),
}


@dataclass(frozen=True)
class Described:
    id: str
    level: str
    title: str
    icon: str
    conditions: list[str]
    verdict: str
    tone: str


def of_rule(rule: Rule) -> Described:
    return of_ruling(policy.Setting(Mode(rule.mode), rule.threshold, rule).as_ruling())


def of_ruling(ruling: Mapping[str, Any]) -> Described:
    """From what an action keeps, so that it still reads right once the rule is changed or gone."""
    kind = KINDS.get(ruling.get("kind", ""))
    return Described(
        id=ruling.get("id", ""),
        level=ruling["level"],
        title=str(kind.label if kind else ruling.get("kind", EVERY_KIND)),
        icon=kind.icon if kind else "shield",
        conditions=_conditions(ruling),
        verdict=_verdict(ruling),
        tone=TONES[ruling["mode"]],
    )


def _verdict(ruling: Mapping[str, Any]) -> str:
    if ruling["mode"] == Mode.ALLOW_AUTO:
        return _("Allow from %(percent)d%% confidence") % {"percent": round(ruling["threshold"] * 100)}
    if ruling["mode"] == Mode.ASK:
        return _("Ask two people") if ruling.get("approvers", 1) > 1 else _("Ask")
    return str(Mode(ruling["mode"]).label)


def _conditions(ruling: Mapping[str, Any]) -> list[str]:
    cap = ruling.get("daily_cap") or 0
    phrases = (
        (_("Agent: %s"), _name(Agent, ruling.get("agent"))),
        (_("Account: %s"), _name(ConnectedAccount, ruling.get("account"))),
        (_("To: %s"), ", ".join(ruling.get("recipients", ()))),
        ("%s", ruling.get("no_recipients") and _("Without recipients")),
        (_("In: %s"), ruling.get("target_name") or ruling.get("target")),
        (_("Into the folder: %s"), ruling.get("folder")),
        (_("Tool: %s"), ruling.get("tool")),
        (ngettext("At most %s a day", "At most %s a day", cap), cap),
    )
    return [phrase % value for phrase, value in phrases if value]


def _name(model: type[Agent] | type[ConnectedAccount], key: str | None) -> str:
    return (model.objects.filter(id=key).values_list("name", flat=True).first() or _("(removed)")) if key else ""
