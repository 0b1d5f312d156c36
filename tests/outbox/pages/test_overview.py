from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ironbrain.accounts.models import ConnectedAccount, Person
from outbox.models import Action
from tests.cast import pass_time, statements
from tests.ironbrain.accounts.visitors import account_of
from tests.outbox.pages.history import add_history
from tests.outbox.pages.reading import parsed, texts


def outbox_of(member):
    return parsed(member.browser().get("/outbox"))


def test_a_newcomer_is_led_from_step_to_step(owner):
    assert texts(outbox_of(owner), ".steps .primary") == ["Connect a mailbox"]
    account_of(owner)
    assert texts(outbox_of(owner), ".steps .primary") == ["Connect an agent"]
    owner.agent()
    assert texts(outbox_of(owner), ".steps .button") == []
    assert "test email" in texts(outbox_of(owner), ".copyable")[0]


def test_each_action_stands_in_its_section(desk, owner, propose):
    desk.approve(propose(subject="Sent"))
    desk.smtp.drop_reply("MESSAGE")
    desk.approve(propose(subject="Lost"))
    owner.reject(propose(subject="Unwanted"))
    owner.confirm(propose(subject="Queued"))
    propose(subject="Sent")
    page = outbox_of(owner)
    assert {name: texts(page, f"#{name} :is(strong, .badge)") for name in ("unknown", "under_way", "history")} == {
        "unknown": ["Lost", "Outcome unknown"],
        "under_way": ["Queued", "Approved"],
        "history": ["Unwanted", "Rejected", "Sent", "Done"],
    }
    assert texts(page, "#waiting .badge") == ["Possible duplicate"]
    assert owner.browser().get("/outbox/counter").text == "2"


def test_a_failure_stands_apart_for_a_day(desk, owner, propose):
    desk.approve(propose(to=["nobody@example.org"]))
    assert (texts(outbox_of(owner), "#failed strong"), texts(outbox_of(owner), "#history strong")) == (["Lunch"], [])
    pass_time(hours=25)
    assert (texts(outbox_of(owner), "#failed strong"), texts(outbox_of(owner), "#history strong")) == ([], ["Lunch"])


def test_an_action_past_its_time_is_history_before_the_sweep_comes(owner, propose):
    propose()
    pass_time(days=8)
    assert texts(outbox_of(owner), "#history .badge") == ["Expired"]
    assert owner.browser().get("/outbox/counter").text == ""


@pytest.mark.parametrize(("level", "titles"), [(None, []), ("user", []), ("approver", ["Lunch"])])
def test_a_colleague_sees_actions_only_as_approver(desk, teammate, propose, level, titles):
    owner_rejected = propose()
    desk.owner.reject(owner_rejected)
    propose()
    if level:
        teammate.given(desk.account, level)
    page = outbox_of(teammate)
    assert texts(page, "#waiting strong") == texts(page, "#history strong") == titles


def test_a_poll_is_empty_until_something_changes(owner, propose):
    action, browser = propose(), owner.browser()
    poll = outbox_of(owner).css_first("main [hx-get]").attributes["hx-get"]
    assert browser.get(poll).status_code == 204
    owner.reject(action)
    assert texts(parsed(browser.get(poll)), "#history .badge") == ["Rejected"]


def test_paging_shows_each_action_once_with_the_same_queries(owner, teammate):
    agent, browser, shared = owner.agent().row, owner.browser(), account_of(teammate)
    owner.given(shared, "approver")
    add_history(agent, account_of(owner), 1)
    browser.get("/outbox")
    with CaptureQueriesContext(connection) as few:
        browser.get("/outbox")
    add_history(agent, account_of(owner), 40)
    add_history(agent, shared, 40)
    with CaptureQueriesContext(connection) as many:
        browser.get("/outbox")
    assert len(many) == len(few)
    pages = [parsed(browser.get("/outbox/history"))]
    while older := pages[-1].css_first(".more"):
        pages.append(parsed(browser.get(older.attributes["href"])))
    listed = [row.attributes["id"] for page in pages for row in page.css(".entry")]
    assert listed == [f"action-{action.id}" for action in Action.objects.order_by("-created_at", "-id")]


@pytest.mark.parametrize("path", ["/outbox", "/outbox/history"])
def test_the_queries_do_not_grow_with_the_accounts_shared(owner, teammate, path):
    agent, browser, counts = teammate.agent().row, owner.browser(), []
    add_history(owner.agent().row, account_of(owner), 2)
    for more in (0, 1, 6):
        for number in range(more):
            shared = ConnectedAccount.objects.create(
                organization=owner.organization, owner=teammate.person, kind="mail", name=f"Desk {more}.{number}"
            )
            owner.given(shared, "approver")
            add_history(agent, shared, 2)
        browser.get(path)
        with statements() as run:
            page = parsed(browser.get(path))
        counts.append(len(run))
        listed = [row.attributes["id"] for row in page.css(".entry")]
        newest = [f"action-{action.id}" for action in Action.objects.order_by("-created_at", "-id")]
        assert listed == newest[: 10 if path == "/outbox" else 25]
    assert len(set(counts)) == 1, counts


@pytest.mark.parametrize("query", ["", "?section=waiting&after=1", "?section=all&after=" + "0" * 32])
def test_a_broken_paging_link_is_not_found(owner, query):
    assert owner.browser().get(f"/outbox/older{query}").status_code == 404


def test_times_are_in_the_persons_zone(owner):
    add_history(owner.agent().row, account_of(owner), 1)
    Action.objects.update(created_at=datetime(2020, 6, 30, 20, 15, tzinfo=UTC))
    Person.objects.update(time_zone="Asia/Tokyo")
    assert texts(outbox_of(owner), "time") == ["1 Jul 2020, 05:15"]


def test_a_row_names_its_gravest_warning(owner, propose):
    propose(body="The password is hunter2!x")
    assert "Password in the text +1" in owner.browser().get("/outbox").text
