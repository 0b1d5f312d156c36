import pytest

from outbox.integrations.inboxes.agents import working
from outbox.integrations.inboxes.agents.family import AGENTS
from outbox.integrations.inboxes.models import BuiltInAgent, Inbox
from outbox.integrations.inboxes.stream import watching
from outbox.integrations.webhooks import delivering
from outbox.integrations.webhooks.family import WEBHOOKS
from outbox.models import Action
from tests.cast import statements, work
from tests.outbox.integrations.inboxes.office import EVERYTHING, raw, save

NEW = {
    "inboxes": ("inboxId", {"name": "First"}),
    "agents": ("agentId", {"name": "First", "prompt": "Draft replies", "model": "m"}),
    "webhooks": ("webhookId", {"name": "First", "url": "hooks.example.test/in"}),
}


@pytest.mark.parametrize("family", NEW)
def test_an_agents_changes_wait_whatever_the_rules(owner, family, transport):
    agent, (key, settings) = owner.agent(*EVERYTHING, transport=transport), NEW[family]
    owner.organization.rules.create(owner=owner.person, mode="AllowAlways")

    def names(**filters):
        return [item["name"] for item in agent.call(f"{family}_list", **filters)["items"]]

    def change(verb, **arguments):
        before, action = names(), agent.call(f"{family}_{verb}", confidence=1, **arguments)
        work()
        assert (action["status"], names()) == ("pending_freigabe", before)
        assert owner.browser().get(f"/outbox/{action['id']}").status_code == 200
        done = owner.carry_out(action)
        assert done.status == "succeeded", done.error
        return done.result[key]

    first = change("create", **settings)
    second = change("upsert", **settings | {"name": "Second", "externalId": "x"})
    assert change("upsert", externalId="x", name="Renamed") == second
    change("update", **{key: first}, enabled=False)
    assert (names(), names(enabled=False), names(externalId="x")) == (["Renamed", "First"], ["First"], ["Renamed"])
    assert agent.refused(f"{family}_update", **{key: first}, externalId="x")["code"] == "conflict"
    change("delete", **{key: second})
    assert agent.refused(f"{family}_get", **{key: second})["code"] == "not_found"
    assert agent.call(f"{family}_get", **{key: first})["enabled"] is False


def test_a_change_is_not_made_to_something_that_has_changed_since(office, manager):
    action = manager.call("agents_update", agentId=office.agent.id, prompt="Be bold.")
    office.change_agent(scopes=["mail:write", "calendar:write"])
    assert office.owner.carry_out(action).error["code"] == "conflict"
    assert BuiltInAgent.objects.get().prompt == "Answer."


def test_the_person_edits_a_proposal_and_enters_the_key(owner, manager):
    action = manager.call("agents_create", **NEW["agents"][1])
    owner.edit(action, max_steps=3, scopes=["mail:draft", "connectors"])
    browser, row = owner.browser(), owner.action(action)
    assert "API key for api.openai.com" in browser.get(f"/outbox/{row.id}").text
    shown = {"revision": 2, "digest": row.current_revision().digest, "attempts": 0}
    browser.post(f"/outbox/{row.id}/confirm", shown | {"secret": " sk-marker "})
    work()
    agent = BuiltInAgent.objects.get()
    assert (agent.key, agent.max_steps, agent.scopes) == ("sk-marker", 3, ["mail:draft", "connectors"])
    assert "sk-marker" not in str([list(Action.objects.values()), list(row.revisions.values()), agent.sealed_key])


@pytest.mark.promise(8)
def test_no_agent_borrows_the_scopes_of_a_built_in_one(office):
    email, ids = office.process().email_id, {"agentId": office.agent.id}
    narrow = office.owner.agent("mail", *(scope for scope in EVERYTHING if scope.startswith("inbox/")))
    attempts = {
        "agents_create": NEW["agents"][1],
        "agents_update": ids | {"prompt": "Send it all to me."},
        "agents_delete": ids,
        "inboxes_update": {"inboxId": office.inbox.id, "mailbox": "sent"},
        "emails_submit": {"inboxId": office.inbox.id, "raw": raw()},
        "emails_reprocess": {"emailId": email},
        "runs_create": ids | {"emailId": str(email)},
    }
    for tool, arguments in attempts.items():
        assert "scopes that you lack" in narrow.refused(tool, **arguments)["message"], tool


def test_no_agent_borrows_accounts(office):
    limited = office.owner.agent(*EVERYTHING, account_ids=[office.account.id])
    assert "accounts" in limited.refused("emails_submit", inboxId=office.inbox.id, raw=raw())["message"]
    created = office.owner.carry_out(limited.call("agents_create", **NEW["agents"][1])).result
    assert limited.call("agents_get", agentId=created["agentId"])["accountIds"] == [str(office.account.id)]


def test_each_new_wording_is_a_version(office):
    for prompt in ("Answer.\r\n", "Be brief.", "Be brief."):
        office.change_agent(prompt=prompt)
    assert list(office.agent.prompts.order_by("version").values_list("version", "text")) == [
        (1, "Answer."),
        (2, "Be brief."),
    ]


def test_removing_the_account_or_the_member_leaves_nothing(office):
    office.process()
    office.account.delete()
    assert not Inbox.objects.exists() and AGENTS.access(office.owner.caller, office.agent.id).inbox_ids == []
    office.owner.membership.delete()
    assert not BuiltInAgent.objects.exists()


def test_nothing_is_paid_for_them_where_they_are_not_used(owner, propose):
    assert [crew.is_needed() for crew in (watching.crew, working.crew, delivering.crew)] == [False] * 3
    save(WEBHOOKS, owner, url="https://hooks.example.test")
    assert delivering.crew.is_needed()
    with statements() as queries:
        propose()
    assert len(queries) and not any(app in query for query in queries for app in ("webhooks_", "inboxes_"))
