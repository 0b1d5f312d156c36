"""One run on one set-up. This process joins the installation's database, to edit, expire and audit."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.db import Error, connections

from ironbrain.accounts.models import Membership, Organization
from outbox.models import Action, Status
from tests.cast import Member
from tests.chaos.audit import audit
from tests.chaos.drive import Driver, plan
from tests.lab.background import eventually

DRIVERS = 4
CUTS_PER_BLOW = 12


def run(world, count, blows, random):
    jobs = plan(count, random)
    driver = furnish(world, jobs)
    cuts, heavy = (itertools.cycle(random.sample(each, len(each))) for each in (world.cuts(), world.blows()))
    # Faults follow the progress and not the clock, so that a slow machine meets as many as a fast one.
    marks = blows * CUTS_PER_BLOW
    with ThreadPoolExecutor(DRIVERS) as pool:
        for mark in range(marks):
            playing = [
                pool.submit(driver.play, job) for job in jobs[mark * count // marks : (mark + 1) * count // marks]
            ]
            world.cut(*next(cuts))
            if mark % CUTS_PER_BLOW == CUTS_PER_BLOW // 2:
                (blow := next(heavy))(random)
                world.faults[blow.__name__.replace("_", " ")] += 1
            wait(world, lambda: all(each.done() for each in playing) and backlog() < 30)  # noqa: B023
            for each in playing:
                each.result()
    world.stop_cutting()
    with suppress(AssertionError):  # What is still open then counts as lost.
        wait(world, lambda: not backlog())
    return audit(world, jobs)


def furnish(world, jobs):
    installation, imap, calendar = world.installation, world.imap, world.caldav
    originals = [job.marker for job in jobs if job.kind in ("reply", "move", "flag")]
    header = f"From: kim@example.org\nTo: {imap.address}\n"
    imap.append(*(f"{header}Subject: {marker}\nMessage-ID: <{marker}@example.org>\n\nHello\n" for marker in originals))
    installation.addmail(imap.address, imap.password, world.proxy.url, world.smtp.url)
    installation.addcalendar(calendar.url, calendar.user, calendar.password)
    token = installation.addtoken("mail:write", "calendar:write", "outbox:confirm")
    Organization.objects.update(allow_mcp_confirm=True)
    world.start()

    agent, email_ids, page = installation.mcp(token), {}, {"nextCursor": ""}
    eventually(lambda: agent.call("list_emails", limit=1)["totalCount"] == len(originals))
    while "nextCursor" in page and page["nextCursor"] is not None:
        page = agent.call("list_emails", limit=200, **({"cursor": page["nextCursor"]} if page["nextCursor"] else {}))
        email_ids |= {email["subject"]: email["id"] for email in page["items"]}
    return Driver(installation.mcp_url, token, Member(Membership.objects.get()), email_ids)


def backlog():
    return Action.objects.filter(status__in=[Status.APPROVED, Status.RUNNING]).count()


def wait(world, condition):
    def holds():
        world.keep_running()
        try:
            return condition() or time.sleep(0.05)
        except Error:
            connections.close_all()

    eventually(holds, seconds=240)
