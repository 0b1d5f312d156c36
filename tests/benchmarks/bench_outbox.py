"""The Outbox page, with a long history behind it."""

import httpx2

from tests.benchmarks.peer import RECIPIENT
from tests.benchmarks.rows import at_most, median_ms
from tests.lab.installation import LOGIN_PASSWORD, OWNER

COLLEAGUE = "colleague@example.test"
SEED = """
from ironbrain.accounts.models import Agent, ConnectedAccount
from tests.outbox.pages.history import add_history
add_history(Agent.objects.get(), ConnectedAccount.objects.get(), {count})
"""


def run(bench):
    installation, ours = bench.ours(bench.provider())
    installation.adduser(COLLEAGUE)
    count = bench.size(100_000)
    installation.run("shell", "--command", SEED.format(count=count))
    waiting = [ours.call("enqueue_send_email", to=[RECIPIENT], subject=f"No. {n}", body="Hello") for n in range(20)]

    for work, email, path, expected in (
        (f"The Outbox page, {count:,} past actions", OWNER, "/outbox", "Past 0"),
        ("The same, for a colleague who sees none of them", COLLEAGUE, "/outbox", "Get started"),
        ("One action's page", OWNER, f"/outbox/{waiting[0]['id']}", "Confirm"),
    ):
        with httpx2.Client(base_url=installation.url, trust_env=False) as browser:
            sign_in(browser, email)
            assert expected in browser.get(path).text
            yield at_most(work, median_ms(lambda path=path: browser.get(path).raise_for_status(), runs=50), 50)


def sign_in(browser, email):
    token = browser.get("/accounts/login/").cookies["csrftoken"]
    browser.post("/accounts/login/", data={"login": email, "password": LOGIN_PASSWORD, "csrfmiddlewaretoken": token})
