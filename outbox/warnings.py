"""What a reviewer should know about an action. The server works it out, and an agent is never told."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    """What an action would put before other people, as far as the common warnings look at it."""

    recipients: Sequence[str] = ()
    """Bare addresses."""
    text: str = ""
    """What the agent wrote."""
    markup: str | None = None
    """The HTML or Markdown in which its links are, if not `text`."""
    passed_on: str = ""
    """What others wrote, where it goes to someone who does not have it yet."""
    involved: frozenset[str] = frozenset()
    """Those who already take part in what it answers."""
    own: frozenset[str] = frozenset()
    """The sender's own addresses."""


class Finding(BaseModel):
    """One warning on one action. It is stored as values, so that each reviewer reads it in their language."""

    code: str
    values: dict[str, str] = {}
    recipient: str = ""
    """A rule that names this very address, or room, is not stopped by the warning."""
    link: str = ""
    """The path of a page that shows the evidence."""

    @property
    def warning(self) -> WarningType:
        return WARNING_TYPES[self.code]

    @property
    def text(self) -> str:
        return str(self.warning.text) % {"recipient": self.recipient, **self.values}


@dataclass(frozen=True, kw_only=True)
class WarningType:
    code: str
    label: StrOrPromise
    """Two or three words, for a list."""
    text: StrOrPromise
    """Says why, with `%(name)s` for the finding's values."""
    mild: bool = False
    """It holds up only what reaches other people at once, and so no draft."""
    grave: bool = False
    """A sign of an attack or a leak rather than of a slip. It is shown first, and in red."""

    def __post_init__(self) -> None:
        WARNING_TYPES[self.code] = self

    @property
    def rank(self) -> tuple[bool, bool]:
        """Sorts the gravest first."""
        return not self.grave, self.mild

    def found(self, *, recipient: str = "", link: str = "", **values: str) -> Finding:
        return Finding(code=self.code, values=values, recipient=recipient.lower(), link=link)


WARNING_TYPES: dict[str, WarningType] = {}


def stored(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    return [finding.model_dump(exclude_defaults=True) for finding in findings]


def loaded(warnings: Iterable[dict[str, Any]]) -> list[Finding]:
    return [Finding.model_validate(warning) for warning in warnings]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """For showing: one warning for all the recipients of whom it says the same, the gravest first."""
    groups: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: finding.warning.rank):
        groups.setdefault(finding.model_dump_json(exclude={"recipient"}), []).append(finding)
    return [
        group[0].model_copy(update={"recipient": ", ".join(dict.fromkeys(each.recipient for each in group))})
        for group in groups.values()
    ]
