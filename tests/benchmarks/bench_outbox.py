"""The Outbox's pages, with a long history behind them."""

from contextlib import contextmanager

import httpx2

from tests.benchmarks.rows import Row, at_most, median_ms, time_ms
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


def run(bench):
    installation, ours = bench.ours(bench.provider())
    for email in (APPROVER, COLLEAGUE):
        installation.adduser(email)
    count = bench.size(100_000)
    installation.run("shell", "--command", SEED.format(count=count, approver=APPROVER))
    waiting = [ours.call("enqueue_send_email", subject=f"No. {n}", **WITH_WARNINGS) for n in range(20)]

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

    with signed_in(installation, OWNER) as browser:
        search = median_ms(lambda: browser.get("/outbox/history?q=absent").raise_for_status(), runs=5)
        yield Row("A search of all of them that finds nothing", search, "ms")
        export = time_ms(lambda: browser.get("/outbox/history.csv").raise_for_status())
        yield Row("Exporting all of them as CSV", export / 1000, "s")


@contextmanager
def signed_in(installation, email):
    with httpx2.Client(base_url=installation.url, trust_env=False, timeout=300) as browser:
        token = browser.get("/accounts/login/").cookies["csrftoken"]
        browser.post(
            "/accounts/login/", data={"login": email, "password": LOGIN_PASSWORD, "csrfmiddlewaretoken": token}
        )
        yield browser
