from uuid import UUID

from ironbrain.accounts.access import Caller
from outbox import reads

from .access import visible_emails
from .agents import operations as agent_operations  # noqa: F401
from .stream import content


def glimpse(caller: Caller, item: str) -> reads.Glimpse | None:
    """A submitted email, for the page that shows where a recipient came from."""
    try:
        emails = list(visible_emails(caller).filter(id=UUID(item)))
    except ValueError:
        return None
    said = next(iter(content.contents(caller, emails, with_text=True).values()), None)
    return said and reads.Glimpse(title=said.subject, author=said.sender["address"], at=said.date, text=said.text)


reads.SOURCES["inbox"] = glimpse
