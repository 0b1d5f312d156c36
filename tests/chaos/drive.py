"""The agents and people of a run. Each keeps its own record of what it asked for and what it was told."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from random import Random

from django.db import Error, connections
from django.utils import timezone

from ironbrain.catalog.errors import Refusal
from outbox.models import Action, Status
from tests.lab.wire import Wire

KINDS = {"send": 10, "reply": 2, "draft": 2, "move": 2, "flag": 2, "appointment": 2}
# What is done to a proposal, all at once.
FATES = {
    ("confirm",): 12,
    ("confirm", "confirm"): 2,
    ("confirm", "reject"): 2,
    ("confirm", "edit"): 2,
    ("confirm", "expire"): 2,
    ("reject",): 1,
    ("expire",): 1,
    (): 1,
}
PATIENCE_SECONDS = 180


@dataclass
class Job:
    number: int
    kind: str
    fate: tuple
    id: str = ""
    may_be_approved: set = field(default_factory=set)
    """The revisions for which a confirmation was sent, unless it was refused for certain."""
    approved: bool = False
    stopped: bool = False

    @property
    def marker(self):
        return f"chaos-{self.number:05}"


def plan(count, random):
    kinds, fates = (random.choices(list(mix), list(mix.values()), k=count) for mix in (KINDS, FATES))
    return [Job(number, kind, fate) for number, (kind, fate) in enumerate(zip(kinds, fates, strict=True))]


class Driver:
    def __init__(self, url, token, member, email_ids):
        self.url, self.token, self.member, self.email_ids = url, token, member, email_ids

    def play(self, job):
        tool, arguments = self.proposal(job)
        # The same key each time: however often this is repeated, there has to be one action.
        job.id = self.insist(tool, idempotencyKey=job.marker, **arguments)["id"]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda step: self.take(step, job), job.fate))

    def take(self, step, job):
        time.sleep(Random(f"{job.number}{step}").uniform(0, 0.02))
        try:
            getattr(self, step)(job)
        except (Refusal, Error):
            pass  # It lost the race, or the database is down.
        finally:
            connections.close_all()

    def proposal(self, job):
        letter = {"to": ["kim@example.org"], "subject": job.marker, "body": f"{job.marker} revision 1"}
        email_id, start = self.email_ids.get(job.marker), timezone.now() + timedelta(hours=job.number + 24)
        times = {"start": f"{start:%Y-%m-%dT%H}:00Z", "end": f"{start:%Y-%m-%dT%H}:30Z"}
        attached = [{"name": "a.txt", "type": "text/plain", "contentBase64": "ZmlndXJlcw=="}] * (job.number % 2)
        return {
            "send": ("enqueue_send_email", letter | {"attachments": attached}),
            "reply": ("enqueue_reply_email", {"emailId": email_id, "body": letter["body"]}),
            "draft": ("enqueue_save_draft", letter),
            "move": ("enqueue_move_email", {"emailIds": [email_id], "toMailbox": "Done"}),
            "flag": ("enqueue_flag_email", {"emailIds": [email_id], "flagged": True}),
            "appointment": ("enqueue_add_appointment", {"summary": job.marker, **times}),
        }[job.kind]

    def confirm(self, job, revision=1):
        answer = self.attempt("confirm_action", actionId=job.id, revision=revision)
        if answer is None or "id" in answer:
            job.may_be_approved.add(revision)
            job.approved |= answer is not None

    def reject(self, job):
        job.stopped |= "id" in (self.attempt("reject_action", actionId=job.id) or {})

    def edit(self, job):
        if job.kind in ("send", "reply", "draft"):
            self.member.edit({"id": job.id}, body=f"{job.marker} revision 2")
            if job.number % 2:
                self.confirm(job, revision=2)

    def expire(self, job):
        Action.objects.filter(id=job.id, status=Status.PENDING).update(expires_at=timezone.now())

    def insist(self, tool, **arguments):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (answer := self.attempt(tool, **arguments)) is None or set(answer) == {"error"}:
            passing = answer is None or answer["error"]["code"] == "connection_failed"
            assert passing and time.monotonic() < deadline, (tool, arguments, answer)
            time.sleep(0.2)
        return answer

    def attempt(self, tool, **arguments):
        """None if there is no telling what came of it."""
        wire = Wire(self.url, self.token)
        try:
            answer = wire.request("tools/call", name=tool, arguments=arguments)["structuredContent"]
        except (OSError, ValueError, KeyError, AssertionError):
            return None
        finally:
            wire.close()
        return None if set(answer) == {"error"} and answer["error"]["code"] == "internal_error" else answer
