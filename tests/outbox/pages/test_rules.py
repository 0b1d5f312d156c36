from datetime import timedelta

import pytest
from django.db.models import F

from ironbrain.accounts.models import Membership
from outbox.models import Action, Rule
from tests.cast import work
from tests.outbox.integrations.mail.actions.desk import ANNA, _filled_in, mail
from tests.outbox.pages.reading import parsed, texts

RULES, NEW, FLOOR = "/settings/rules", "/settings/rules/new", "/settings/rules/floor/new"
RUNS, ASKS = "approved", "pending_freigabe"
ALLOW_ANNA = {"kind": "send_email", "mode": "AllowAlways", "recipients": ANNA}


def filled_in(page):
    form = page.css_first("main form")
    for unchosen in form.css("[type=radio]:not([checked])"):
        unchosen.decompose()
    return _filled_in(form)


def preview(member, path=NEW, **typed):
    """The page that answers a first press of Save."""
    form = filled_in(parsed(member.browser().get(path)))
    return parsed(member.browser().post(path, form | typed | {"seen": ""}))


def save(member, path=NEW, **typed):
    assert member.browser().post(path, filled_in(preview(member, path, **typed))).status_code == 302


def table(page):
    return texts(page, "#simulation tbody tr")


def test_a_rule_is_saved_only_as_it_was_simulated(owner, propose):
    form = filled_in(preview(owner, **ALLOW_ANNA | {"mode": "AllowAuto", "percent": "95"}))
    assert owner.browser().post(NEW, form | {"percent": "5"}).status_code == 200
    assert owner.browser().post(NEW, form, headers={"HX-Request": "true"}).status_code == 200
    assert not Rule.objects.exists()
    owner.browser().post(NEW, form)
    assert (propose(confidence=0.94)["status"], propose(subject="Tea", confidence=0.95)["status"]) == (ASKS, RUNS)


def test_a_page_left_open_does_not_loosen_what_was_tightened_since(owner):
    form = filled_in(preview(owner, kind="send_email", mode="AllowAlways"))
    owner.set_mode("send_email", "Deny")
    page = parsed(owner.browser().post(NEW, form))
    assert (Rule.objects.get().mode, texts(page, "#displaced .badge")) == ("Deny", ["Never"])
    owner.browser().post(NEW, filled_in(page))
    assert Rule.objects.get().mode == "AllowAlways"


def test_the_simulation_counts_warnings_caps_and_what_was_turned_down(owner, propose):
    propose(subject="Too old")
    Action.objects.update(created_at=F("created_at") - timedelta(days=30))
    propose(subject="Yesterday")
    Action.objects.update(created_at=F("created_at") - timedelta(hours=25))
    owner.reject(propose(subject="Unwanted"))
    propose(subject="Over the cap")
    propose(body="Password: hunter22")
    propose(to="eve@evil.test")
    page = preview(owner, **ALLOW_ANNA, daily_cap="1")
    assert table(page) == [
        "Runs without asking 0 2",
        "Asks because of a warning 0 1",
        "Asks because of a daily cap 0 1",
        "Asks 4 0",
    ]
    assert "1 action that was turned down" in texts(page, "#simulation .notice")[0]
    assert texts(page, "#simulation .row-main > bdi")[0] == "Unwanted"


def test_a_rule_for_reading_is_tried_on_past_reads(owner, desk):
    desk.agent.call("list_emails")
    desk.agent.call("list_mailboxes")
    assert table(preview(owner, kind="read_mail", mode="Ask")) == ["Runs without asking 2 0", "Asks 0 2"]


def test_an_admins_simulation_tells_nothing_of_a_members_mail(owner, teammate, make_desk):
    make_desk(teammate).propose("send_email", to="jobs@rival.test", subject="My application")
    page = preview(owner, FLOOR, kind="send_email", two_approvers="on")
    assert (table(page), "application" in page.html) == (["Asks 1 0", "Asks two people 0 1"], False)
    assert table(preview(owner, FLOOR, kind="send_email", mode="Deny", recipients="rival.test")) == []


def test_a_member_can_tighten_the_floor_and_no_more(owner, teammate, make_desk):
    theirs = make_desk(teammate)
    save(owner, FLOOR, kind="send_email", two_approvers="on")
    floor = Rule.objects.get()
    assert "Send an email Set by the organization Ask two people" in [
        " ".join(row.text(separator=" ").split()) for row in parsed(teammate.browser().get(RULES)).css("#modes .row")
    ]
    assert texts(preview(teammate, **ALLOW_ANNA), "#overruling .badge") == ["Ask two people"]
    save(teammate, **ALLOW_ANNA)
    action = theirs.propose("send_email", to=ANNA, subject="Hi")
    assert texts(theirs.page(action), "#ruling") == ["The organization's rule Ask two people Send an email"]
    statuses = [teammate.browser().post(path).status_code for path in (FLOOR, f"{RULES}/{floor.id}/remove")]
    assert statuses == [403, 404]
    save(teammate, kind="send_email", mode="Deny")
    assert theirs.refused("send_email", to=ANNA, subject="Hi")["code"] == "denied_by_policy"


def test_a_saved_floor_does_not_count_for_an_admin_whom_members_write_to(owner, teammate, make_desk):
    make_desk(teammate).propose("send_email", to=ANNA, subject="Hi")
    wide = {"kind": "send_email", "two_approvers": "on"}
    assert table(preview(owner, FLOOR, **wide))
    save(owner, FLOOR, kind="send_email", mode="Deny", recipients=ANNA)
    assert table(preview(owner, FLOOR, **wide)) == []


def test_a_rule_is_its_owners_alone(owner, teammate, outsider, desk):
    save(teammate, **ALLOW_ANNA)
    path = f"{RULES}/{Rule.objects.get().id}"
    assert {member.browser().get(path).status_code for member in (owner, outsider)} == {404}
    assert ANNA not in owner.browser().get(RULES).text
    for name, foreign in (("account", desk.account), ("agent", desk.agent.row)):
        assert preview(teammate, **{name: foreign.id}).css_first(".errorlist")


def test_a_rule_is_changed_and_removed(owner, propose):
    save(owner, kind="send_email", mode="Deny")
    path = f"{RULES}/{Rule.objects.get().id}"
    save(owner, path, **ALLOW_ANNA)
    action = propose()
    assert (Rule.objects.count(), action["status"]) == (1, RUNS)
    assert table(preview(owner, f"{path}/remove")) == ["Runs without asking 1 0", "Asks 0 1"]
    save(owner, f"{path}/remove")
    page = parsed(owner.browser().get(f"/outbox/{action['id']}"))
    assert (Rule.objects.count(), texts(page, "#ruling")) == (0, [f"Your rule Always allow Send an email To: {ANNA}"])


def test_recipients_are_read_as_people_type_them(owner):
    typed = 'a@b.test Kim Lee <Kim@Example.ORG>; "Roe, Jo" <jo@c.test>,\r\n\r\n*@Bücher.test  example.com.'
    save(owner, recipients=typed)
    expected = ["@example.com", "@xn--bcher-kva.test", "a@b.test", "jo@c.test", "kim@example.org"]
    assert Rule.objects.get().recipients == expected


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"recipients": "kim"}, "neither an address nor a domain"),
        ({"recipients": "*.example.org"}, "neither an address nor a domain"),
        ({"percent": "101"}, "less than or equal to 100"),
        ({"mode": "Sometimes"}, "valid choice"),
        ({"kind": "trash_email", "recipients": ANNA}, "does not apply"),
        ({"kind": "mcp_tool", "mode": "AllowAlways", "tool": "add_note"}, "one by one"),
        ({"kind": "add_connector", "mode": "AllowAlways"}, "always has to confirm"),
    ],
)
def test_a_rule_that_could_not_work_is_refused_with_the_cause(owner, typed, cause):
    page = preview(owner, **typed)
    assert (cause in texts(page, ".errorlist")[0], page.css_first("[name=seen]")) == (True, None)


def test_always_allow_proposes_the_narrowest_rule(owner, desk, propose):
    path = desk.page(propose()).css_first("#ruling [data-key]").attributes["href"]
    assert owner.browser().post(path, filled_in(parsed(owner.browser().get(path)))).status_code == 302
    others = [propose(cc="bea@example.org"), owner.agent().call("enqueue_send_email", to=ANNA, subject="Hi")]
    assert [action["status"] for action in (propose(subject="Tea"), *others)] == [RUNS, ASKS, ASKS]
    assert (Rule.objects.get().account_id, Rule.objects.get().daily_cap) == (desk.account.id, 20)


def test_always_allow_keeps_to_the_folder(owner, desk):
    ids = desk.receive(mail())
    save(owner, f"{RULES}/like/{desk.propose('move_email', emailIds=ids, toMailbox='Archiv')['id']}")
    moves = [desk.propose("move_email", emailIds=ids, toMailbox=to, createMailbox=True) for to in ("Archiv", "Other")]
    assert [move["status"] for move in moves] == [RUNS, ASKS]


def test_always_allow_is_not_offered_past_a_grave_warning_or_to_an_approver(teammate, desk, propose):
    teammate.given(desk.account, "approver")
    for member, action in ((desk.owner, propose(to="a@exarnple.test")), (teammate, propose())):
        assert "Always allow" not in texts(parsed(member.browser().get(f"/outbox/{action['id']}")), "#ruling")[0]
        assert member.browser().get(f"{RULES}/like/{action['id']}").status_code == 409


def test_set_up_offers_tidying_that_can_be_undone(owner, desk):
    owner.set_mode("flag_email", "Deny")
    assert parsed(owner.browser().get("/outbox")).css_first("#tidying-offer")
    save(owner, f"{RULES}/tidying")
    assert not parsed(owner.browser().get(RULES)).css_first("#tidying-offer")
    ids = desk.receive(mail())
    assert desk.refused("flag_email", emailIds=ids, seen=True)["code"] == "denied_by_policy"
    trashing, archiving = (desk.propose(kind, emailIds=ids) for kind in ("trash_email", "archive_email"))
    assert (trashing["status"], archiving["status"]) == (ASKS, RUNS)
    work()
    assert (desk.decide(archiving, "undo").status, desk.subjects()) == ("succeeded", ["Lunch"])


@pytest.mark.parametrize(("switch", "stopped"), [("/{agent}", 1), ("", 2), ("/everyone", 3)])
def test_one_switch_pauses_at_once_and_resumes(owner, teammate, desk, propose, switch, stopped):
    agents, path = (
        [desk.agent, owner.agent(), teammate.agent()],
        f"{RULES}/pause{switch}".format(agent=desk.agent.row.id),
    )
    owner.confirm(action := propose())
    assert owner.browser().post(path, {"paused": "true", "next": "//evil.test"}).url == RULES
    work()
    assert ["error" in agent.attempt("whoami") for agent in agents] == [True] * stopped + [False] * (3 - stopped)
    assert (desk.smtp.deliveries, "its agent is paused" in desk.page(action).text()) == ([], True)
    owner.browser().post(path, {"paused": "false"})
    assert desk.approve(action)["status"] == "succeeded"


def test_a_member_pauses_nobody_elses_agents(teammate, desk):
    paths = (f"{RULES}/pause/everyone", f"{RULES}/pause/{desk.agent.row.id}")
    assert [teammate.browser().post(path).status_code for path in paths] == [403, 404]
    assert desk.agent.call("whoami")


def test_a_viewer_sets_no_rule(teammate):
    form = filled_in(preview(teammate, **ALLOW_ANNA))
    Membership.objects.update(role="viewer")
    assert teammate.browser().post(NEW, form).status_code == 403


def test_only_an_admin_lets_agents_confirm(owner, teammate):
    assert teammate.browser().post("/settings/rules/mcp-confirm", {"allow": "true"}).status_code == 403
    assert not owner.caller.organization.allow_mcp_confirm
    for typed, allowed in (("true", True), ("false", False)):
        owner.browser().post("/settings/rules/mcp-confirm", {"allow": typed})
        assert owner.caller.organization.allow_mcp_confirm is allowed
