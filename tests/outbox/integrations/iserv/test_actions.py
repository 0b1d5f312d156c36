import pytest

from tests.cast import pass_time, work
from tests.outbox.examples import MAIL, sending_account
from tests.outbox.integrations.iserv import samples
from tests.outbox.integrations.iserv.examples import VALUES
from tests.outbox.integrations.iserv.standin import Reply, redirect

READ_ALL, DELETE = "iserv_notifications_read_all", "iserv_calendar_delete_event"
EVENT = VALUES[DELETE]
CHOIR = {"uid": "weekly@school.example", "calendar": "/+public/calendar", "start": "2031-03-18T14:00:00+0100"}
WRITES = "POST /iserv/(notification|calendar)"


def test_the_hints_say_which_writes_destroy(agent):
    hints = {
        tool["name"]: tool["annotations"]
        for tool in agent.rpc("tools/list")["result"]["tools"]
        if "iserv" in tool["name"]
    }
    destructive = {DELETE, "iserv_messenger_delete_message", "iserv_messenger_leave_room"}
    writes = destructive | {READ_ALL, "iserv_mail_send", "iserv_messenger_send_message"}
    assert {name for name in hints if not hints[name]["readOnlyHint"]} == writes
    assert {name for name in hints if hints[name]["destructiveHint"]} == destructive
    assert {name for name in hints if not hints[name]["openWorldHint"]} == {
        "iserv_search_routes",
        "iserv_auth_start_browser",
    }


def test_notifications_are_marked_once_approved(owner, agent, school):
    action = agent.call(READ_ALL, confidence=1)
    work()
    assert "Neue Aufgabe" in owner.browser().get(f"/outbox/{action['id']}").text
    assert len(school.notifications) == 2
    assert owner.carry_out(action).result == {"marked": 2, "stillUnread": 0}
    assert (school.notifications, len(school.seen("/readall"))) == ([], 1)
    assert agent.refused(READ_ALL)["code"] == "conflict"


def test_a_later_notification_stays_unread(owner, agent, school):
    action = agent.call(READ_ALL)
    school.notifications.append(later := {"id": 700, "title": "Neu"})
    owner.carry_out(action)
    assert school.notifications == [later]


@pytest.mark.parametrize(
    ("series", "sent", "said"), [(False, "single", "This occurrence only"), (True, "series", "whole series")]
)
def test_an_event_is_deleted_with_a_fresh_hash(owner, agent, school, series, sent, said):
    action = agent.call(DELETE, **CHOIR, series=series, hash="stale")
    shown = owner.browser().get(f"/outbox/{action['id']}").text
    assert all(text in shown for text in ("Chor", "18 Mar 2031, 14:00", "Others use this calendar", said))
    school.hashes.clear()

    assert owner.carry_out(action).status == "succeeded"

    [deleted] = school.deleted
    assert (deleted["cal"], deleted["start"], deleted["edit_series"]) == (
        CHOIR["calendar"],
        "2031-03-18T14:00:00+01:00",
        sent,
    )


def test_an_event_that_is_unknown_protected_or_changed_is_not_deleted(owner, agent, school):
    assert agent.refused(DELETE, **EVENT | {"start": "2031-03-12T09:00"})["code"] == "not_found"
    action = agent.call(DELETE, **EVENT)
    school.events[0]["title"] = "Zeugniskonferenz"
    assert owner.carry_out(action).error["code"] == "conflict"
    school.events[0]["deletable"] = False
    assert agent.refused(DELETE, **EVENT)["code"] == "server_refused"
    assert school.deleted == []


@pytest.mark.parametrize("reply", [None, Reply(503), Reply(body="<p>?</p>")], ids=["cut", "503", "page"])
@pytest.mark.parametrize(("tool", "arguments"), [(READ_ALL, {}), (DELETE, EVENT)])
def test_a_write_is_not_repeated_after_a_lost_reply(owner, agent, school, tool, arguments, reply):
    school.after.append((WRITES, reply))
    assert owner.carry_out(agent.call(tool, **arguments)).status == "unknown"
    pass_time(hours=1)
    work()
    assert len(school.seen(WRITES)) == 1


def test_a_write_that_met_an_expired_session_did_not_run_and_is_sent_again(owner, agent, school):
    school.before.append((WRITES, redirect("/iserv/auth/auth?state=st1")))
    assert owner.carry_out(agent.call(DELETE, **EVENT)).status == "succeeded"
    assert (len(school.seen(WRITES)), len(school.deleted)) == (2, 1)


def test_an_approved_write_waits_for_a_broken_login(owner, agent, account, school):
    action = agent.call(DELETE, **EVENT)
    school.password = "another-password"
    school.expire(provider=True)
    assert owner.carry_out(action).status == "approved"
    owner.browser().post(f"/connections/iserv/{account.id}", {"password": school.password})
    pass_time(minutes=5)
    work()
    assert (owner.action(action).status, len(school.deleted)) == ("succeeded", 1)


def test_mail_is_the_ordinary_send_from_the_schools_address(owner, agent, account, smtp):
    sending_account(owner, smtp)
    assert account.page_url in agent.refused("iserv_mail_send", **MAIL)["hint"]
    sending_account(owner, smtp, samples.ADDRESS)

    action = agent.call("iserv_mail_send", **MAIL)

    assert (action["kind"], smtp.deliveries) == ("send_email", [])
    owner.carry_out(action)
    assert [delivery.sender for delivery in smtp.deliveries] == [samples.ADDRESS]
    assert "mail:write" in owner.agent("iserv:write").refused("iserv_mail_send", **MAIL)["message"]
    assert owner.agent(account_ids=[account.id]).refused("iserv_mail_send", **MAIL)["code"] == "missing_smtp"
    owner.set_mode("send_email", "Deny")
    assert agent.refused("iserv_mail_send", **MAIL)["code"] == "denied_by_policy"
