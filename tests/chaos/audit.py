"""Holds the drivers' records and the Outbox against what the servers have."""

import re
from collections import Counter, defaultdict

from outbox.models import Action

MARK = re.compile(r"(chaos-\d+)(?: revision (\d))?")
FLAWS = ("unapproved", "twice", "lost", "misreported")


def effects(world):
    """For each marker, the revision of every effect that it had."""
    found, imap = defaultdict(list), world.imap
    for message in [*(delivery.message for delivery in world.smtp.deliveries), *imap.messages("Entwürfe")]:
        marker, revision = MARK.search(message.get_body().get_content()).groups()
        found[marker].append(int(revision))
    inbox = zip(imap.messages(), imap.flags(), strict=True)
    for message in [*imap.messages("Done"), *(message for message, flags in inbox if "\\Flagged" in flags)]:
        found[message["Subject"]].append(1)
    for file in world.caldav.storage.glob("*/*.ics"):
        found[MARK.search(file.read_text())[1]].append(1)
    return found


def audit(world, jobs):
    """Returns the flaws by name, and the count of each final status."""
    done, actions = effects(world), {str(action.id): action for action in Action.objects.all()}
    kept = Counter(message["Subject"] for folder in ("INBOX", "Done") for message in world.imap.messages(folder))
    copies = Counter(MARK.search(message["Subject"])[1] for message in world.imap.messages("Gesendet"))
    flaws = {name: [] for name in FLAWS}
    for job in jobs:
        action, happened = actions.pop(job.id, None), done[job.marker]
        status = action and action.status
        has_original = job.kind in ("reply", "move", "flag")
        for name, found in {
            "unapproved": set(happened) - job.may_be_approved or (job.stopped and happened),
            "twice": len(happened) > 1 or copies[job.marker] > len(happened) or kept[job.marker] > 1,
            "lost": status in (None, "approved", "running")
            or (job.approved and not job.stopped and status not in ("succeeded", "unknown", "cancelled"))
            or (has_original and not kept[job.marker]),
            "misreported": status != "unknown" and bool(happened) != (status == "succeeded"),
        }.items():
            if found:
                flaws[name].append(f"{job}: {status}, {action and action.error}, effects {happened}")
    flaws["twice"] += [f"An action that no driver knows: {action.title}" for action in actions.values()]
    return flaws, Counter(Action.objects.values_list("status", flat=True))
