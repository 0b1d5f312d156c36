"""The two heavy mail actions: archiving 500 emails, and forwarding 25 MB. Reads Linux's /proc."""

import random
import re
from email.message import EmailMessage
from pathlib import Path

from tests.benchmarks.bench_send import allow_confirming, confirm_and_wait
from tests.benchmarks.harness import Provider
from tests.benchmarks.peer import RECIPIENT
from tests.benchmarks.rows import Row, at_most, time_ms
from tests.lab.background import eventually
from tests.lab.proxies import ImapProxy

EMAILS = 500
ATTACHMENT_BYTES = 25 * 2**20


def run(bench):
    direct = bench.provider(messages=EMAILS, rtt_ms=0)
    proxy = bench.enter_context(ImapProxy(direct.imap.port))
    provider = Provider(direct.imap, direct.smtp, bench.distant(proxy.port), bench.distant(direct.smtp.port))
    installation, ours = bench.ours(provider, "mail:write", "outbox:confirm")
    allow_confirming(installation, ours)
    eventually(lambda: len(inbox(ours)) == EMAILS, seconds=60)
    yield from archive(ours, provider, proxy)
    yield from forward(ours, provider, installation)


def inbox(ours):
    ids, page = [], {"nextCursor": None}
    while not ids or page["nextCursor"]:
        page = ours.call("list_emails", limit=200, cursor=page["nextCursor"])
        ids += [item["id"] for item in page["items"]]
        if not page["items"]:
            break
    return ids


def archive(ours, provider, proxy):
    action = ours.call("enqueue_archive_email", emailIds=inbox(ours))
    proxy.reset_counts()
    milliseconds = time_ms(lambda: confirm_and_wait(ours, action))
    round_trips = proxy.round_trips
    assert len(provider.imap.flags("Archiv")) == EMAILS
    # Logging in may be among them, and so may the sync's regular check.
    yield at_most(f"Archive {EMAILS} emails, IMAP round trips", round_trips, 12, "")
    yield Row(f"Archive {EMAILS} emails, from the approval", milliseconds, "ms")


def forward(ours, provider, installation):
    data, message = random.Random(1).randbytes(ATTACHMENT_BYTES), EmailMessage()
    message["From"], message["Subject"] = RECIPIENT, "Scans"
    message.set_content("Here they are.")
    message.add_attachment(data, "application", "pdf", filename="scans.pdf")
    provider.imap.append(message)
    [email_id] = inbox(ours)

    statuses = [Path(f"/proc/{process}/status") for process in installation.processes()]
    for status in statuses:
        status.with_name("clear_refs").write_text("5")  # resets the peak
    before = [megabytes(status, "VmRSS") for status in statuses]
    action = ours.call("enqueue_forward_email", emailId=email_id, to=[RECIPIENT])
    milliseconds = time_ms(lambda: confirm_and_wait(ours, action))
    added = [megabytes(status, "VmHWM") - start for status, start in zip(statuses, before, strict=True)]

    assert next(provider.smtp.deliveries[0].message.iter_attachments()).get_content() == data
    yield at_most("Forward 25 MB, memory added (the peaks of all processes, summed)", sum(added), 150, "MB")
    yield Row("Forward 25 MB, memory added in any one process", max(added), "MB")
    yield Row("Forward 25 MB and file it in Sent, from the approval", milliseconds, "ms")


def megabytes(status, field):
    return int(re.search(rf"{field}:\s+(\d+) kB", status.read_text())[1]) * 1024 / 1e6
