"""Taking mail in, once, and what can be done with it afterwards."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Permission
from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.index.content import mime, parsing
from outbox.listing import one

from ..access import readable_inboxes, require_may_start
from ..agents import runs
from ..models import Email, Inbox, Run, Submission
from .filters import Sieve

MAX_MESSAGE = 25 * 2**20


def agents_of(inbox: Inbox) -> list[Agent]:
    return list(Agent.objects.filter(built_in__inboxes=inbox, built_in__enabled=True, revoked_at=None))


def lock(inbox: Inbox) -> Inbox | None:
    """Whoever adds to an inbox holds its row, so that two never add the same message."""
    return Inbox.objects.select_for_update(no_key=True).filter(id=inbox.id).first()


def add(inbox: Inbox, emails: Sequence[Email], by: Caller | None = None) -> None:
    """Saves those that are new, each with its runs. The caller holds the lock."""
    known = set(inbox.emails.filter(digest__in=[email.digest for email in emails]).values_list("digest", flat=True))
    new = list({email.digest: email for email in reversed(emails) if email.digest not in known}.values())[::-1]
    for email in new:
        email.membership_id = inbox.membership_id
        email.status = Email.Status.FILTERED if email.filtered_as else Email.Status.RECEIVED
    Email.objects.bulk_create(new)
    runs.queue(inbox.membership, agents_of(inbox), [email for email in new if not email.filtered_as])
    for email in new:
        reason = {"code": email.filtered_as} if email.filtered_as else {}
        inbox.log(f"email.{email.status}", email, by, inboxId=str(inbox.id), **reason)


@dataclass(frozen=True)
class Submitted:
    email: Email
    submission: Submission


def read_submission(caller: Caller, inbox_id: UUID, raw: bytes, external_id: str) -> Submitted:
    inbox = one(readable_inboxes(caller), inbox_id, "inboxes_list")
    if not inbox.enabled:
        raise Refusal("conflict", _("This inbox is switched off."), _("Switch it on first."))
    require_may_start(caller, agents_of(inbox))
    if len(raw) > MAX_MESSAGE:
        raise Refusal("too_large", f"The message exceeds the limit of {MAX_MESSAGE // 2**20} MB.")
    raw = raw.removeprefix(b"\xef\xbb\xbf").lstrip()
    if raw.startswith(b"From "):  # The envelope line of a pipe, with the time of each attempt.
        raw = raw.partition(b"\n")[2]
    root = mime.read(raw)
    if not root.fields.keys() & {"from", "to", "subject", "message-id"}:
        hint = "Pass the whole message: its header, an empty line, and its body."
        raise Refusal("invalid_arguments", "This is not an email: it has no From, To, Subject or Message-ID.", hint)
    heading = asdict(parsing.parse_parts(root))
    digest = hashlib.sha256(raw.replace(b"\r\n", b"\n").rstrip()).hexdigest()
    email = Sieve(inbox).sift(root, digest=digest, external_id=external_id)
    return Submitted(email, Submission(email=email, text=heading.pop("text"), heading=heading, raw=raw))


@transaction.atomic
def submit(caller: Caller, submitted: Submitted) -> Email:
    """Gives the earlier email if this message was taken in before."""
    email, inbox = submitted.email, submitted.email.inbox
    lock(inbox)
    same = Q(digest=email.digest) | (Q(external_id=email.external_id) if email.external_id else Q())
    earlier = list(inbox.emails.filter(same))
    if any(other.digest != email.digest for other in earlier):
        raise Refusal("conflict", "Another message was submitted with this externalId.", "Give each its own.")
    if earlier:
        return earlier[0]
    add(inbox, [email], caller)
    submitted.submission.save(force_insert=True)
    return email


@transaction.atomic
def reprocess(caller: Caller, email: Email, agents: list[Agent] | None = None) -> list[Run]:
    """Hands it to the inbox's agents, or to those given, even if it was filtered. No agent gets it twice at once."""
    caller.require(Permission.REPROCESS)
    agents = agents or agents_of(email.inbox)
    require_may_start(caller, agents)
    if not agents:
        raise Refusal("missing_config", _("No agent works on this inbox."), _("Add one, or switch it on."))
    email.refresh_from_db(fields=["status"], from_queryset=Email.objects.select_for_update(no_key=True))
    unfinished = list(email.runs.filter(status__in=Run.OPEN, is_trial=False, agent__in=agents))
    idle = [agent for agent in agents if all(run.agent_id != agent.id for run in unfinished)]
    status = Email.Status.PROCESSING if email.status == Email.Status.PROCESSING else Email.Status.RECEIVED
    Email.objects.filter(id=email.id).update(status=status, filtered_as="")
    # A run that waits for its next attempt need not wait any longer.
    email.runs.filter(status=Run.Status.QUEUED, agent__in=agents).update(due_at=timezone.now())
    queued = runs.queue(email.inbox.membership, idle, [email])
    email.inbox.log("email.reprocessed", email, caller, inboxId=str(email.inbox_id))
    return unfinished + queued


@transaction.atomic
def delete(caller: Caller, email: Email) -> None:
    """Erases what the stream holds of it. The mailbox keeps its copy, and the Outbox its actions."""
    caller.require(Permission.PROPOSE)
    Email.objects.filter(id=email.id).update(deleted=True, external_id="")
    Submission.objects.filter(email=email).delete()
    email.runs.update(transcript=[], conversation="")
    runs.stop(email.runs.all(), Refusal("not_found", gettext_noop("The email was deleted from the inbox.")))
    email.inbox.log("email.deleted", email, caller, inboxId=str(email.inbox_id))
