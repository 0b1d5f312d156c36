"""What was just decided. The next page says so, and offers to take it back."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from outbox import content
from outbox.access import visible_actions
from outbox.kinds import KINDS
from outbox.models import Action, Status
from outbox.pages.queue import Queue
from outbox.pages.standing import standing

SESSION_KEY = "just decided"


@dataclass(frozen=True)
class Receipt:
    actions: list[Action]

    @property
    def label(self) -> str:
        labels: dict[str, str] = {
            Status.PENDING: _("Needs a second approver"),
            Status.APPROVED: _("Confirmed"),
            Status.RUNNING: _("Confirmed"),
        }
        return labels.get(self._telling.status) or standing(self._telling).label

    @property
    def tone(self) -> str:
        under_way = self._telling.status in (Status.APPROVED, Status.RUNNING)
        return "success" if under_way else standing(self._telling).tone

    @property
    def leaving(self) -> list[Action]:
        return [action for action in self.actions if standing(action).name in ("leaving", "scheduled")]

    @property
    def reversible(self) -> list[Action]:
        return [*self.leaving, *filter(_will_be_undoable, self.actions)]

    @property
    def _telling(self) -> Action:
        """A failure among several must not pass unnoticed."""
        return min(self.actions, key=lambda action: standing(action).tone not in ("danger", "warning"))


def move_on(request: HttpRequest, caller: Caller, decided: Sequence[Action], otherwise: str = "") -> HttpResponse:
    """Leads to the next review. After the last it leads to `otherwise`, or to the Outbox."""
    following = Queue(caller).next_after(max(decided, key=lambda action: action.created_at))
    if following is None and otherwise:
        return redirect(otherwise)
    request.session[SESSION_KEY] = [str(action.id) for action in decided]
    return redirect(following.url if following else "outbox")


def take_receipt(request: HttpRequest, caller: Caller) -> Receipt | None:
    ids = request.session.pop(SESSION_KEY, None)
    actions = list(visible_actions(caller).filter(id__in=ids).select_related("account")) if ids else []
    return Receipt(actions) if actions else None


def _will_be_undoable(action: Action) -> bool:
    kind = KINDS[action.kind]
    if action.status == Status.SUCCEEDED:
        return kind.can_undo(action, content.thaw(action, action.current_revision()))
    return kind.tidies and action.status in (Status.APPROVED, Status.RUNNING)
