"""Eight reads in one call, from a school that takes 100 ms over each."""

from tests.benchmarks.rows import Row, at_most, median_ms, time_ms
from tests.lab.environment import PASSWORD
from tests.lab.installation import OWNER
from tests.outbox.integrations.iserv import samples
from tests.outbox.integrations.iserv.standin import USERNAME, School

READS = (
    *("exercise.list", "news.list", "notifications.list", "calendar.upcoming"),
    *("forums.list", "poll.list", "mailing_lists.list", "account.get"),
)


def run(bench):
    school, installation = bench.enter_context(School()), bench.installation()
    school.routes["/iserv/exercise"] = samples.exercises(*(f"Aufgabe {number}" for number in range(25)))
    installation.run("addiserv", OWNER, "--school", school.host, "--username", USERNAME, stdin=f"{PASSWORD}\n")
    token = installation.addtoken("iserv")
    ours = installation.start().mcp(token).initialize()
    school.delay, signing_in = 0.1, len(school.seen("/iserv/auth/"))

    def read():
        outcomes = ours.call("iserv_read_many", requests=[{"routeId": route} for route in READS])["items"]
        assert [outcome["ok"] for outcome in outcomes] == [True] * 8, outcomes

    first = time_ms(read)
    yield at_most("Eight IServ reads, with 100 ms of server delay", median_ms(read), 260)
    yield Row("The first eight IServ reads after a start", first, "ms")
    yield at_most("Requests to IServ's sign-in meanwhile", len(school.seen("/iserv/auth/")) - signing_in, 0, "")
