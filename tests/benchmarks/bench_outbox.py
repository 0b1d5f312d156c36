"""The Outbox's pages, with a long history behind them."""

import re
import statistics
from collections import namedtuple
from contextlib import contextmanager
from functools import partial

import httpx2

from tests.benchmarks.rows import Row, at_most, median_ms, medians_ms, time_ms
from tests.lab.installation import LOGIN_PASSWORD, OWNER

APPROVER, COLLEAGUE = "approver@example.test", "colleague@example.test"
SEED = """
from django.db import connection
from ironbrain.accounts.models import Agent, ConnectedAccount, Membership, Share
from tests.outbox.pages.history import add_history
account = ConnectedAccount.objects.get()
Share.objects.create(account=account, membership=Membership.objects.get(person__email="{approver}"), level="approver")
add_history(Agent.objects.get(), account, {count})
if connection.vendor == "postgresql":  # as autovacuum would have done in all that time
    connection.cursor().execute("VACUUM ANALYZE")
"""
WITH_WARNINGS = {"body": "See the attached file.\u200b", "to": ["stranger@elsewhere.example"]}
HIDDEN = re.compile(r'name="(csrfmiddlewaretoken|revision|digest|attempts)" value="(\w+)"')
History = namedtuple("History", "installation ours count waiting")


def run(bench):
    count = bench.size(100_000)
    small, large = (with_history(bench, size) for size in (count // 10, count))
    installation, waiting = large.installation, large.waiting

    for work, email, path, expected in (
        (f"The Outbox page: {count:,} past actions, 20 waiting with warnings", OWNER, "/outbox", "badge warning"),
        ("The same, for an approver of the account", APPROVER, "/outbox", "Past 0"),
        ("The same, for a colleague who sees none of them", COLLEAGUE, "/outbox", "Get started"),
        ("One action's page, with its warnings", OWNER, f"/outbox/{waiting[0]['id']}", "First-time recipient"),
        ("The history's first page", OWNER, "/outbox/history", "Past 0"),
    ):
        with signed_in(installation, email) as browser:
            assert expected in browser.get(path).text
            yield at_most(work, median_ms(lambda path=path: browser.get(path).raise_for_status(), runs=50), 50)

    few, many = lists(bench, small), lists(bench, large)
    for name in few:
        usual, grown = medians_ms(few[name], many[name], runs=50)
        yield at_most(f"{name}, at ten times the actions", grown / usual, 1.3, "times")

    with signed_in(installation, OWNER) as browser:
        search = median_ms(lambda: browser.get("/outbox/history?q=absent").raise_for_status(), runs=5)
        yield Row("A search of all of them that finds nothing", search, "ms")
        export = time_ms(lambda: browser.get("/outbox/history.csv").raise_for_status())
        yield Row("Exporting all of them as CSV", export / 1000, "s")
        presses = [time_ms(confirm_button(browser, action)) for action in waiting]
        yield Row("Confirm, until the page that follows", statistics.median(presses), "ms")


def with_history(bench, count):
    installation, ours = bench.ours(bench.provider())
    for email in (APPROVER, COLLEAGUE):
        installation.adduser(email)
    installation.run("shell", "--command", SEED.format(count=count, approver=APPROVER))
    waiting = [ours.call("enqueue_send_email", subject=f"No. {n}", **WITH_WARNINGS) for n in range(20)]
    return History(installation, ours, count, waiting)


def lists(bench, history):
    browser, listing = bench.enter_context(signed_in(history.installation, OWNER)), partial(full_page, history.ours)
    middle, passed = None, 0
    while passed < history.count // 2:
        page = listing(limit=200, cursor=middle)
        middle, passed = page["nextCursor"], passed + len(page["items"])
    return {
        "`list_actions`": listing,
        "A page in the middle of it": partial(listing, cursor=middle),
        "The Outbox page": lambda: browser.get("/outbox").raise_for_status(),
        "The history's first page": lambda: browser.get("/outbox/history").raise_for_status(),
    }


def full_page(ours, **arguments):
    page = ours.call("list_actions", **arguments)
    assert page["nextCursor"], page
    return page


def confirm_button(browser, action):
    path = f"/outbox/{action['id']}"
    form = dict(HIDDEN.findall(browser.get(path).text))

    def press():
        following = browser.post(f"{path}/confirm", data=form, follow_redirects=True).raise_for_status()
        assert f"{path}/confirm" not in following.text

    return press


@contextmanager
def signed_in(installation, email):
    with httpx2.Client(base_url=installation.url, trust_env=False, timeout=300) as browser:
        token = browser.get("/accounts/login/").cookies["csrftoken"]
        browser.post(
            "/accounts/login/", data={"login": email, "password": LOGIN_PASSWORD, "csrfmiddlewaretoken": token}
        )
        yield browser
