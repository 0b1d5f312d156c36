"""Marking notifications as read."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from pydantic import BaseModel

from ironbrain.catalog.errors import Refusal
from outbox.attempts import Attempt
from outbox.kinds import ActionArguments
from outbox.proposals import action_kind

from ..reads.notifications import unread_notifications
from ..wire.answers import ACCEPT_JSON, Json, json_of
from ..wire.link import Link
from .kind import SchoolKind

API = "/iserv/notification/api/v1/notifications"


class Notification(BaseModel):
    id: int
    title: str
    message: str


class Unread(BaseModel):
    notifications: list[Notification]


@action_kind
class ReadAll(SchoolKind[ActionArguments, Unread]):
    name = "iserv_notifications_read_all"
    label = _("Mark IServ notifications as read")
    icon = "check"
    route = "POST iserv/notifications/read-all"
    description = "Propose marking the IServ notifications that are unread now as read."
    arguments, content = ActionArguments, Unread
    preview_template = "iserv/actions/notifications.html"

    def look_up(self, link: Link, arguments: ActionArguments) -> Unread:
        unread = [
            Notification(
                id=each["id"], title=str(each.get("title", ""))[:200], message=str(each.get("message", ""))[:200]
            )
            for each in unread_notifications(link)
        ]
        if not unread:
            raise Refusal("conflict", _("No notification is unread."))
        return Unread(notifications=unread)

    def lines(self, content: Unread) -> tuple[str, str]:
        return _counted(len(content.notifications)), ", ".join(each.title for each in content.notifications)

    def listed_title(self, title: str) -> str:
        return _counted(int(title.split()[0]))

    def carry_out(self, link: Link, attempt: Attempt[Unread]) -> Json:
        """One that came after the proposal was not approved, and stays unread."""
        unread = {each["id"] for each in unread_notifications(link)}
        approved = sorted(unread & {each.id for each in attempt.content.notifications})
        has_no_other = 0 < len(approved) == len(unread)
        for path in [f"{API}/readall"] if has_no_other else [f"{API}/{key}/read" for key in approved]:
            json_of(link.post(path, attempt, headers=ACCEPT_JSON), object)
            attempt.checkpoint()
        return {"marked": len(approved), "stillUnread": len(unread) - len(approved)}


def _counted(count: int) -> str:
    return ngettext("%(count)s notification", "%(count)s notifications", count) % {"count": count}
