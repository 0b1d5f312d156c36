import pytest

from tests.outbox.integrations.mail.actions.desk import desk, make_desk

__all__ = ["desk", "make_desk"]


@pytest.fixture
def propose(desk):
    def proposed(**changed):
        letter = {"to": ["anna@example.org"], "subject": "Lunch", "body": "Shall we?"}
        return desk.propose("send_email", **letter | changed)

    return proposed
