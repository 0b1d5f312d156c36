import pytest

from tests.outbox.integrations.calendars.conftest import make_site, work
from tests.outbox.integrations.connectors.conftest import allow, connect, connector, make_upstream, upstream
from tests.outbox.integrations.mail.actions.desk import ANNA, mail, make_desk

__all__ = ["allow", "connect", "connector", "make_desk", "make_site", "make_upstream", "upstream", "work"]


@pytest.fixture
def desk(make_desk):
    """A mailbox that has written to Anna, to Bea and to PayPal."""
    desk = make_desk()
    desk.receive(mail(sender=desk.imap.address, To=ANNA, Cc="bea@example.org, pay@paypal.example"), folder="Gesendet")
    return desk
