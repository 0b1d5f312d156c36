from ironbrain.catalog.errors import Refusal
from outbox.integrations.inboxes.agents import runs
from outbox.integrations.inboxes.agents.family import AGENTS
from outbox.integrations.inboxes.models import Run
from outbox.integrations.inboxes.stream import intake
from outbox.integrations.inboxes.stream.family import INBOXES
from tests.lab.environment import PASSWORD
from tests.outbox.examples import sending_account
from tests.outbox.integrations.inboxes.office import raw, save


def furnish(request, member, marker):
    account = sending_account(member, request.getfixturevalue("smtp"))
    inbox = save(INBOXES, member, name=marker)
    model = {"model": "scripted", "base_url": "https://models.example.test/v1"}
    agent = save(AGENTS, member, secret=PASSWORD, name=marker, prompt=marker, inbox_ids=[inbox.id], **model)
    email = intake.submit(member.caller, intake.read_submission(member.caller, inbox.id, raw(marker).encode(), ""))
    runs.stop(email.runs.all(), Refusal("server_refused", marker))
    new_agent = {"name": "Clerk", "prompt": "triage", "model": "scripted"}
    ids = {"inboxId": inbox.id, "agentId": agent.id, "emailId": email.id, "runId": Run.objects.get(email=email).id}
    return account, {name: str(value) for name, value in ids.items()} | {
        "name": "Support",
        "inboxes_upsert": {"externalId": "support", "name": "Support"},
        "inboxes_update": {"name": "Sales"},
        "agents_create": new_agent,
        "agents_upsert": new_agent | {"externalId": "clerk"},
        "agents_update": {"maxSteps": 3},
        "emails_submit": {"raw": raw()},
    }
