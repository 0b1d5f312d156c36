"""Resources, prompts and completion go through the gate and the filters that tools go through."""

import json
from uuid import UUID

import pytest

from outbox.models import Action
from tests.mcpserver.eras import HANDSHAKE, MAIL, MODERN, ask

EMAIL = "ironbrain://mail/emails/{emailId}"
THREAD = "ironbrain://mail/threads/{emailId}"
ACTION = "ironbrain://outbox/actions/{actionId}"
SECRET = "The launch code is 4711"


@pytest.fixture
def email_id(imap, agent):
    imap.append(f"From: ada@example.test\r\nSubject: Launch\r\nMessage-ID: <1@example.test>\r\n\r\n{SECRET}\r\n")
    return agent.call("list_emails")["items"][0]["id"]


def read(agent, uri):
    (content,) = agent.rpc("resources/read", uri=uri)["result"]["contents"]
    assert (content["uri"], content["mimeType"]) == (uri, "application/json")
    return json.loads(content["text"])


def refusal(agent, uri):
    return agent.rpc("resources/read", uri=uri)["error"]["data"]["error"]["code"]


def names(agent, method, key):
    return {each["name"] for each in agent.rpc(method)["result"][key]}


def complete(agent, reference, name, value=""):
    ref = {"type": "ref/resource", "uri": reference} if ":" in reference else {"type": "ref/prompt", "name": reference}
    reply = agent.rpc("completion/complete", ref=ref, argument={"name": name, "value": value})
    return reply["result"]["completion"]["values"]


def test_each_resource_is_what_its_tool_gives(agent, email_id):
    action_id = agent.call("enqueue_send_email", **MAIL)["id"]

    assert read(agent, "ironbrain://capabilities") == agent.call("list_available_actions")
    assert read(agent, "ironbrain://outbox/pending") == agent.call("list_pending_actions")
    assert read(agent, ACTION.format(actionId=action_id)) == agent.call("get_action", actionId=action_id)
    assert read(agent, EMAIL.format(emailId=email_id)) == agent.call("get_email", emailId=email_id)
    assert read(agent, THREAD.format(emailId=email_id)) == agent.call("get_thread", emailId=email_id)


def test_only_what_the_agent_may_use_is_listed(agent, owner, outsider):
    assert names(agent, "resources/list", "resources") == {"capabilities", "pending_actions"}
    assert names(agent, "resources/templates/list", "resourceTemplates") == {"action", "email", "thread"}
    assert names(agent, "prompts/list", "prompts") == {"triage_inbox", "draft_reply"}
    for limited in (owner.agent("calendar"), owner.agent(account_ids=[]), outsider.agent()):
        assert names(limited, "resources/templates/list", "resourceTemplates") == {"action"}
        assert names(limited, "prompts/list", "prompts") == set()
        assert limited.rpc("prompts/get", name="triage_inbox")["error"]["code"] == -32602


@pytest.mark.promise(9)
def test_an_id_is_no_key_for_another_agent(agent, email_id, owner, teammate, outsider):
    email = EMAIL.format(emailId=email_id)
    action = ACTION.format(actionId=agent.call("enqueue_send_email", **MAIL)["id"])

    assert refusal(owner.agent("calendar"), email) == "forbidden"
    assert refusal(teammate.agent(), email) == refusal(outsider.agent(), email) == "missing_config"
    assert {refusal(member.agent(), action) for member in (owner, teammate, outsider)} == {"not_found"}


def test_a_held_read_gives_an_action_and_then_the_content_for_its_grant(agent, email_id, owner):
    owner.set_mode("read_mail", "Ask")
    uri = EMAIL.format(emailId=email_id)

    held = read(agent, uri)
    assert (held["status"], SECRET in str(held)) == ("pending_freigabe", False)
    owner.carry_out(held)

    grant = read(agent, ACTION.format(actionId=held["id"]))["grantToken"]
    assert SECRET in read(agent, f"{uri}?grantToken={grant}")["text"]


def test_a_denied_read_is_denied_as_a_resource(agent, email_id, owner):
    owner.set_mode("read_mail", "Deny")

    assert {refusal(agent, uri.format(emailId=email_id)) for uri in (EMAIL, THREAD)} == {"denied_by_policy"}


@pytest.mark.parametrize(("version", "code"), [(HANDSHAKE, -32002), (MODERN, -32602)])
@pytest.mark.parametrize(
    "uri", ["file:///etc/passwd", ACTION.format(actionId=UUID(int=1)), ACTION.format(actionId="%00"), ACTION, ""]
)
def test_a_missing_resource_gets_the_code_of_its_era(owner, version, code, uri):
    error = ask(owner.agent(), version, "resources/read", uri=uri)["error"]

    assert (error["code"], error["data"]["uri"]) == (code, uri)


def test_resources_and_prompts_count_against_the_rate_limit(agent, settings):
    settings.RATE_LIMIT = 0

    assert refusal(agent, "ironbrain://capabilities") == "rate_limited"
    assert agent.rpc("prompts/get", name="triage_inbox")["error"]["data"]["error"]["code"] == "rate_limited"


def test_a_prompt_takes_its_arguments_and_names_those_that_are_wrong(agent, email_id):
    def get(**arguments):
        return agent.rpc("prompts/get", name="draft_reply", arguments=arguments)

    (message,) = get(emailId=f" {email_id} ", intent="")["result"]["messages"]

    assert (message["role"], email_id in message["content"]["text"]) == ("user", True)
    assert "needs emailId" in get(emailId=" ")["error"]["message"]
    assert "Valid arguments: emailId, intent" in get(emailId=email_id, tone="warm")["error"]["message"]


def test_arguments_are_completed(agent, email_id, owner):
    action_id = agent.call("enqueue_send_email", **MAIL)["id"]

    assert complete(agent, "triage_inbox", "mailbox", "arch") == ["Archiv"]
    assert complete(agent, "draft_reply", "emailId", "launch") == complete(agent, EMAIL, "emailId") == [email_id]
    assert complete(agent, ACTION, "actionId", action_id[:4]) == [action_id]
    assert complete(agent, "draft_reply", "intent") == complete(agent, EMAIL, "other") == []
    assert complete(owner.agent(), ACTION, "actionId") == complete(owner.agent("calendar"), EMAIL, "emailId") == []


@pytest.mark.parametrize("mode", ["Ask", "Deny"])
def test_completion_is_no_side_door_to_mail_and_asks_nobody(agent, email_id, owner, mode):
    owner.set_mode("read_mail", mode)

    assert complete(agent, "draft_reply", "emailId", "launch") == complete(agent, "triage_inbox", "mailbox") == []
    assert not Action.objects.exists()
