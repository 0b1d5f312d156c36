import threading

from django.db import transaction

from ironbrain.events.log import record
from tests.cast import at_once


def types(agent, **filters):
    return [event["type"] for event in agent.call("events_list", limit=200, **filters)["items"]]


def test_a_reader_misses_nothing_under_concurrent_writers(transactional_db, owner):
    reader, caller, finished = owner.agent("inbox/events"), owner.caller, threading.Semaphore(0)

    def write(writer):
        for number in range(15):
            with transaction.atomic():
                record("call.refused", by=caller, code=f"{writer}-{number}")
                threading.Event().wait(0.001 * writer)  # Later writers commit more slowly.
        finished.release()

    def follow():
        codes, cursor, writing = [], None, 4
        while True:
            page = reader.call("events_list", types="call", limit=7, cursor=cursor)
            codes, cursor = codes + [event["details"]["code"] for event in page["items"]], page["resumeCursor"]
            if not writing and not page["nextCursor"]:
                return codes
            writing -= finished.acquire(timeout=0.05) if writing else 0

    seen, *_ = at_once(follow, *(lambda writer=writer: write(writer) for writer in range(4)))
    assert sorted(seen) == sorted(f"{writer}-{number}" for writer in range(4) for number in range(15))


def test_callers_see_only_what_they_may(owner, teammate, outsider, sender, propose):
    propose()
    record("member.role_changed", by=owner.organization.id, subject=outsider.person.id)
    assert {"action.proposed", "account.connected", "member.role_changed"} <= set(types(owner.agent("inbox/events")))
    for other in (teammate, outsider):
        assert set(types(other.agent("inbox/events"))) == {"agent.created"}
    assert types(owner.agent("inbox/events", account_ids=[])) == []
    teammate.given(sender, "approver")
    assert types(teammate.agent("inbox/events"), types="action") == ["action.proposed"]


def test_free_text_never_leaves_the_log(owner):
    record("account.read", by=owner.caller, operation="get_emails", ids=["pin-4711"], to="kim@example.org")
    [event] = owner.agent("inbox/events").call("events_list", types=["account.read"])["items"]
    assert event["details"] == {"operation": "get_emails"}


def test_filters(owner, propose):
    reader, first = owner.agent("inbox/events"), propose()
    owner.reject(propose(subject="Second"))
    assert types(reader, subjectId=first["id"]) == ["action.proposed"]
    assert types(reader, agentId=propose.agent.row.id) == ["action.proposed"] * 2
    assert types(reader, types="ACTION.*, policy", newestFirst=True)[0] == "action.rejected"
    assert types(reader, since="2199-01-01") == []
    assert "actions.proposed is not a type" in reader.refused("events_list", types="actions.proposed")["message"]


def test_the_page_charts_decisions_by_agent(owner, propose):
    edited, rejected, withdrawn, _waiting = (propose(subject=f"No. {number}") for number in range(4))
    owner.edit(edited, subject="Better")
    owner.confirm(edited)
    owner.reject(rejected)
    propose.agent.call("reject_action", actionId=withdrawn["id"])
    page = owner.browser().get("/inbox/events", {"types": "action.edited", "since": "2020-01-01"})
    assert page.context["chart"] == [(propose.agent.row, {"proposed": 4, "approved": 1, "edited": 1, "rejected": 1})]
    assert [event.type for event, *_ in page.context["rows"]] == ["action.edited"]
