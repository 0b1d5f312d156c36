"""What a notification says: by default a count and a link, and nothing that an agent or a mail wrote."""

from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from ironbrain.accounts.models import Membership
from outbox.kinds import KINDS
from outbox.models import Action, Status
from outbox.notices.models import Topic
from outbox.templatetags.listed import listed_title
from outbox.text import one_line, shorten

# Five such lines fit the 4,096 bytes that a push service must take (RFC 8030, 7.2), in any script.
MOST_LINES = 5
LONGEST_LINE = 120


@dataclass(frozen=True)
class Message:
    title: str
    url: str
    tag: str
    """On a device, a message replaces the last one with the same tag."""
    lines: list[str] = field(default_factory=list)


def message(member: Membership, topic: str, subjects: list[Any], *, details: bool) -> Message:
    lines = [_line(_describe(subject)) for subject in subjects[:MOST_LINES]] if details else []
    return Message(_title(topic, subjects), _url(member, topic, subjects), f"{topic}-{member.id}", lines)


def test_message() -> Message:
    return Message(_("Notifications from Ironbrain reach you here"), f"{settings.PUBLIC_URL}/outbox", "test")


def _title(topic: str, subjects: list[Any]) -> str:
    count = len(subjects)
    if topic == Topic.LOGIN:
        text = ngettext("The login of %d account stopped working", "The logins of %d accounts stopped working", count)
    elif topic == Topic.INHERITED:
        text = ngettext("%d shared account has passed to you", "%d shared accounts have passed to you", count)
    elif any(action.status == Status.UNKNOWN for action in subjects):
        text = ngettext("%d action needs your attention", "%d actions need your attention", count)
    else:
        text = ngettext("%d action waits for your approval", "%d actions wait for your approval", count)
    return text % count


def _url(member: Membership, topic: str, subjects: list[Any]) -> str:
    """Spelt out, because `reverse` would load every view into the worker."""
    if topic == Topic.ACTION and len(subjects) == 1:
        return str(subjects[0].review_url)
    page = "outbox" if topic == Topic.ACTION else "connections"
    switch = f"/in/{member.organization_id}" if member.person.memberships.count() > 1 else ""
    return f"{settings.PUBLIC_URL}{switch}/{page}"


def _describe(subject: Any) -> str:
    return f"{KINDS[subject.kind].label}: {listed_title(subject)}" if isinstance(subject, Action) else str(subject.name)


def _line(text: str) -> str:
    return shorten("".join(filter(str.isprintable, one_line(text))), LONGEST_LINE)
