from uuid import UUID

from ironbrain.accounts.access import Caller
from outbox import reads

from . import lifetime  # noqa: F401
from .access import visible_emails
from .agents import operations as agent_operations  # noqa: F401
from .stream import content


def glimpse(caller: Caller, item: str) -> reads.Glimpse | None:
    """An inbox's email, for the page that shows where a recipient came from."""
    try:
        emails = list(visible_emails(caller).filter(id=UUID(item)))
    except ValueError:
        return None
    said = next(iter(content.contents(caller, emails, with_text=True).values()), None)
    if said is None:
        return None
    return reads.Glimpse(title=said.subject, author=said.sender["address"], at=said.date, text=said.text)


# The gate notes `emails_get` as a read of mail, under the id that the inbox gave.
_in_mailbox = reads.SOURCES["mail"]
reads.SOURCES["mail"] = lambda caller, item: glimpse(caller, item) or _in_mailbox(caller, item)
