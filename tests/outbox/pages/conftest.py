from secrets import token_hex

import pytest

from tests.outbox.integrations.mail.actions.desk import desk, mail, make_desk

__all__ = ["desk", "make_desk"]


@pytest.fixture
def propose(desk):
    def proposed(**changed):
        letter = {"to": ["anna@example.org"], "subject": "Lunch", "body": "Shall we?"}
        return desk.propose("send_email", **letter | changed)

    return proposed


@pytest.fixture
def visit(live_server, make_page, owner):
    """Opens a page as the owner. A script error or a breach of the content security policy fails the test."""
    faults = []

    def opened(path, **options):
        page = make_page(**options)
        session = owner.browser().cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.goto(live_server.url + path)
        return page

    yield opened
    assert faults == []


@pytest.fixture
def ordinary(desk, propose):
    """Proposes a mail that has no warning: to someone written to before, and unlike the others."""
    desk.approve(propose(subject="Hello", body="We have met."))
    return lambda subject, **changed: propose(**{"subject": subject, "body": f"{token_hex(8)}?"} | changed)


@pytest.fixture
def tidy(desk):
    """Proposes to archive that many emails, each by itself."""

    def proposed(count, agent=desk.agent):
        ids = desk.receive(*(mail(f"Newsletter {number}") for number in range(count)))
        return [agent.call("enqueue_archive_email", emailIds=[each]) for each in ids]

    return proposed
