import json

import pytest

from ironbrain.catalog.registry import OPERATIONS
from outbox.models import Action
from tests.cast import work
from tests.outbox.examples import MAIL, sending_account


@pytest.fixture
def agent(owner, sender, transport):
    return owner.agent(transport=transport)


def test_an_unknown_argument_is_refused_and_the_valid_ones_are_named(agent, owner, smtp):
    owner.set_mode("send_email", "AllowAlways")
    error = agent.refused("enqueue_send_email", **MAIL, draft=True)
    work()
    assert error["code"] == "invalid_arguments"
    assert "draft" in error["message"]
    assert "subject" in error["message"]
    assert (Action.objects.count(), smtp.deliveries) == (0, [])


def test_no_operation_ignores_an_argument_at_any_depth():
    schemas = {name: operation.input.model_json_schema() for name, operation in OPERATIONS.items()}
    schemas |= {name: inner for schema in schemas.values() for name, inner in schema.get("$defs", {}).items()}
    assert "AttachmentArguments" in schemas
    assert [name for name, s in schemas.items() if "properties" in s and s.get("additionalProperties", True)] == []


@pytest.mark.parametrize("to", ['["a@example.org", "b@example.org"]', ["a@example.org", "b@example.org"]])
def test_a_list_may_come_as_json_text(agent, owner, smtp, to):
    owner.carry_out(agent.call("enqueue_send_email", **MAIL | {"to": to, "cc": None}))
    assert smtp.deliveries[0].recipients == ["a@example.org", "b@example.org"]


def test_numbers_may_come_as_text_and_names_in_snake_case(agent):
    first = agent.call("enqueue_send_email", **MAIL, idempotency_key="k", confidence="0.5")
    assert agent.call("enqueue_send_email", **MAIL, idempotencyKey="k")["id"] == first["id"]
    agent.call("enqueue_send_email", **MAIL)
    assert len(agent.call("list_actions", limit="1", status="Pending")["items"]) == 1


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("list_actions", {"limit": 201}, "200"),
        ("list_actions", {"status": "sent"}, "pending_freigabe"),
        ("list_actions", {"since": "a while back"}, "since"),
        ("list_actions", {"since": "0001-01-01T00:00:00+10:00"}, "since"),
        ("list_actions", {"cursor": "abc"}, "cursor"),
        ("get_action", {"actionId": "7"}, "actionId"),
        ("enqueue_send_email", MAIL | {"confidence": 80}, "confidence"),
        ("enqueue_send_email", MAIL | {"rationale": "a\0b"}, "U+0000"),
        ("enqueue_send_email", MAIL | {"idempotencyKey": "a", "idempotency_key": "b"}, "idempotency"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(agent, tool, arguments, cause):
    error = agent.refused(tool, **arguments)
    assert error["code"] == "invalid_arguments"
    assert cause in error["message"]


def test_without_a_mail_account_nothing_is_enqueued(owner, transport):
    error = owner.agent(transport=transport).refused("enqueue_send_email", **MAIL)
    assert error["code"] == "missing_config"
    assert "/connections" in error["hint"]
    assert not Action.objects.exists()


def test_without_smtp_nothing_is_enqueued(agent, sender):
    sender.smtp_url, sender.imap_url = "", "imaps://127.0.0.1:1"
    sender.save()
    assert agent.refused("enqueue_send_email", **MAIL)["code"] == "missing_smtp"
    assert not Action.objects.exists()
    assert agent.call("whoami")["capabilitiesSummary"]["canEnqueueSendEmail"] is False
    (action,) = [a for a in agent.call("list_available_actions")["actions"] if a["kind"] == "send_email"]
    assert (action["available"], action["reasonCode"]) == (False, "missing_smtp")


def test_with_two_accounts_the_error_lists_them(agent, owner, smtp, sender):
    second = sending_account(owner, smtp, "info@example.test")
    hint = agent.refused("enqueue_send_email", **MAIL)["hint"]
    assert str(sender.id) in hint
    assert str(second.id) in hint
    owner.carry_out(agent.call("enqueue_send_email", **MAIL, accountId=str(second.id)))
    assert smtp.deliveries[0].sender == "info@example.test"


def test_a_token_for_one_account_reaches_no_other(owner, smtp, sender):
    second = sending_account(owner, smtp, "info@example.test")
    agent = owner.agent(account_ids=[second.id])
    assert agent.refused("enqueue_send_email", **MAIL, accountId=str(sender.id))["code"] == "not_found"
    assert str(sender.id) not in json.dumps(agent.call("list_available_actions"))


def test_pages_hold_while_actions_arrive(agent):
    made = [agent.call("enqueue_send_email", **MAIL)["id"] for _ in range(5)]
    first = agent.call("list_pending_actions", limit=3)
    agent.call("enqueue_send_email", **MAIL)
    second = agent.call("list_pending_actions", limit=3, cursor=first["nextCursor"])
    assert [item["id"] for item in first["items"] + second["items"]] == made[::-1]
    assert second["nextCursor"] is None


def test_a_page_is_cut_to_the_size_of_a_result_and_loses_nothing(agent):
    made = {agent.call("enqueue_send_email", **MAIL | {"subject": f"{n} " + "x" * 190})["id"] for n in range(90)}
    first = agent.call("list_actions", limit=200)
    assert len(json.dumps(first, separators=(",", ":"))) <= 48_000
    rest = agent.call("list_actions", limit=200, cursor=first["nextCursor"])
    assert {item["id"] for item in first["items"] + rest["items"]} == made
