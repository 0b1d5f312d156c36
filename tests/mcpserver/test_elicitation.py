import pytest
from mcp.client.oauth import BearerAuth
from mcp_types import ElicitResult

from outbox.models import Action, Rule
from tests.lab.background import eventually
from tests.mcpserver.eras import HANDSHAKE, MAIL, MODERN, send
from tests.mcpserver.sdk import ERAS, connected

URLS = {"elicitation": {"url": {}}}
PROPOSAL = {"name": "enqueue_send_email", "arguments": MAIL}


def propose(agent, capabilities=URLS, **more):
    return send(agent, MODERN, "tools/call", PROPOSAL | more, capabilities).json()


def retry(agent, offer, answer="accept", **more):
    return propose(agent, requestState=offer["requestState"], inputResponses={"review": {"action": answer}}, **more)


@pytest.mark.parametrize("answer", ["accept", "decline", "cancel"])
def test_the_action_exists_before_the_answer_and_no_answer_changes_it(agent, answer):
    offer = propose(agent)["result"]
    action = Action.objects.get()

    results = [retry(agent, offer, answer)["result"]["structuredContent"] for _ in range(2)]

    assert offer["inputRequests"]["review"]["params"]["url"] == f"http://localhost:8000/outbox/{action.id}"
    assert {(each["id"], each["status"]) for each in results} == {(str(action.id), "pending_freigabe")}
    assert Action.objects.count() == 1


def test_the_retry_reports_what_the_person_decided_meanwhile(agent, owner):
    offer = propose(agent)["result"]
    owner.reject(Action.objects.get(), "Wrong Bob")

    assert retry(agent, offer)["result"]["structuredContent"]["reason"] == "Wrong Bob"


def test_the_state_is_good_only_for_its_agent_and_arguments(agent, owner):
    offer = propose(agent)["result"]

    replies = [
        retry(owner.agent(), offer),
        retry(agent, offer, arguments=MAIL | {"subject": "Another"}),
        retry(agent, {"requestState": "made up"}),
    ]

    assert [reply["error"]["code"] for reply in replies] == [-32602] * 3
    assert Action.objects.count() == 1


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {}}, {"elicitation": {"form": {}}}])
def test_a_client_that_does_not_declare_urls_gets_the_link_in_an_ordinary_result(agent, capabilities):
    assert propose(agent, capabilities)["result"]["structuredContent"]["reviewUrl"]


def test_nothing_is_offered_for_what_does_not_wait_or_was_only_looked_up(agent, owner):
    pending = agent.call("enqueue_send_email", **MAIL | {"subject": "Earlier"})
    owner.set_mode("send_email", "AllowAlways")
    Rule.objects.update(recipients=MAIL["to"])

    replies = [propose(agent), propose(agent, name="get_action", arguments={"actionId": pending["id"]})]

    assert [reply["result"]["resultType"] for reply in replies] == ["complete", "complete"]


@pytest.mark.parametrize(
    ("capabilities", "headers", "offered"),
    [
        (URLS, {}, True),
        ({"elicitation": {}}, {}, False),
        (URLS, {"Accept": "application/json"}, False),
        (URLS, {"User-Agent": "another client with this token"}, False),
    ],
)
def test_after_initialize_only_the_client_that_declared_urls_is_offered_one(agent, capabilities, headers, offered):
    opening = {"protocolVersion": HANDSHAKE, "capabilities": capabilities, "clientInfo": {"name": "", "version": ""}}
    send(agent, HANDSHAKE, "initialize", opening)

    body = send(agent, HANDSHAKE, "tools/call", PROPOSAL, **headers).text

    assert ("elicitation/create" in body, "pending_freigabe" in body) == (offered, True)


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("over", ["http", "stdio"])
def test_the_official_client_is_offered_the_review_page(platform, desktop, era, over):
    offered = []

    async def decline(context, params):
        offered.append(params.url)
        return ElicitResult(action="decline")

    servers = {
        "http": {"server": platform.mcp_url, "auth": BearerAuth(platform.token)},
        "stdio": {"server": desktop.stdio(IRONBRAIN_ACCESS_TOKEN=platform.token)},
    }
    with connected(**servers[over], mode=era, elicitation_callback=decline) as client:
        action = client.call_tool(**PROPOSAL).structured_content
        eventually(lambda: offered)

    assert (action["status"], offered) == ("pending_freigabe", [action["reviewUrl"]])
