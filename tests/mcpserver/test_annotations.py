"""Clients skip or show their own confirmation by a tool's hints, so each hint is held against what the tool does."""

from email.message import EmailMessage

import pytest

from ironbrain.accounts.scopes import DEFAULT_SCOPES
from ironbrain.catalog.registry import OPERATIONS
from mcpserver.tools import describe
from outbox.kinds import KINDS
from outbox.models import Action, Mode
from tests.cast import work
from tests.mcpserver.eras import MAIL
from tests.outbox.integrations.calendars.samples import invitation

FOLDERS = ["INBOX", "Gesendet", "Entwürfe", "Papierkorb", "Archiv"]
TOOLS = {name: describe(operation) for name, operation in OPERATIONS.items() if operation.over_mcp}
OWN_RECORDS = {
    "whoami",
    "list_available_actions",
    "list_pending_actions",
    "list_actions",
    "get_action",
    "reject_action",
}


def hinted(hint):
    return {name for name, tool in TOOLS.items() if tool["annotations"][hint]}


@pytest.fixture
def use(agent, imap):
    """Calls a mail or Outbox tool with arguments that it accepts, and with full confidence."""
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "ada@example.test", "bob@example.test", "Plan"
    message.set_content("See the file.")
    message.add_attachment("one, two", filename="plan.txt")
    imap.append(message)
    message.replace_header("From", imap.address)
    imap.append(message, folder="Entwürfe", flags=["\\Draft"])
    email_id, draft_id = (agent.call("list_emails", mailbox=name)["items"][0]["id"] for name in ("INBOX", "Entwürfe"))
    imap.append(invitation(imap.address), folder="Archiv")
    other_ids = {
        "enqueue_send_draft": draft_id,
        "enqueue_respond_invitation": agent.call("list_emails", mailbox="Archiv")["items"][0]["id"],
    }
    values = MAIL | {
        "emailId": email_id,
        "emailIds": [email_id],
        "attachmentId": agent.call("get_email", emailId=email_id)["attachments"][0]["id"],
        "actionId": agent.call("enqueue_send_email", **MAIL)["id"],
        "toMailbox": "Archiv",
        "query": "ada",
        "flagged": True,
        "response": "accepted",
        "confidence": 1,
    }

    def use(name):
        own = values | {"emailId": other_ids.get(name, email_id)}
        answer = agent.attempt(
            name, **{key: own[key] for key in TOOLS[name]["inputSchema"]["properties"] if key in own}
        )
        work()
        return answer

    return use


def world(imap, smtp):
    return [(imap.raw(folder), imap.flags(folder)) for folder in FOLDERS], len(smtp.deliveries)


def outbox():
    return dict(Action.objects.values_list("id", "status"))


def test_every_tool_has_all_four_hints_and_they_agree():
    for tool in TOOLS.values():
        assert [type(value) for value in tool["annotations"].values()] == [bool] * 4
    assert hinted("readOnlyHint") <= hinted("idempotentHint") - hinted("destructiveHint")
    assert not hinted("openWorldHint") & OWN_RECORDS
    assert {name for name in TOOLS if name.startswith("enqueue_")} | {"get_email"} <= hinted("openWorldHint")


def test_a_tool_changes_something_exactly_if_it_is_not_read_only(agent, use, imap, smtp):
    for name in agent.tools():
        before = world(imap, smtp), outbox()

        assert set(answer := use(name)) != {"error"}, answer

        assert ((world(imap, smtp), outbox()) == before) == (name in hinted("readOnlyHint")), name


def test_a_second_call_changes_nothing_exactly_if_the_tool_is_idempotent(agent, use):
    for name in agent.tools():
        use(name)
        before = outbox()

        use(name)

        assert (outbox() == before) == (name in hinted("idempotentHint")), name


@pytest.mark.promise(13)
def test_a_destructive_tool_never_runs_on_the_models_word(agent, use, imap, smtp):
    before, destructive = world(imap, smtp), hinted("destructiveHint") & set(agent.tools())

    assert {use(name)["status"] for name in destructive} == {"pending_freigabe"}

    assert "enqueue_trash_email" in destructive
    assert world(imap, smtp) == before


def test_each_destructive_tool_asks_by_default_or_needs_a_scope_that_is_not_given_by_default():
    asking = {kind.tool_name for kind in KINDS.values() if kind.default_mode == Mode.ASK}

    assert hinted("destructiveHint") - asking == {"confirm_action"}
    assert OPERATIONS["confirm_action"].scope not in DEFAULT_SCOPES
