from datetime import timedelta

import pytest
from django.db.models import F

from ironbrain.events.models import Event
from outbox.models import Action
from tests.cast import work
from tests.outbox.integrations.mail.actions.desk import mail
from tests.outbox.pages.reading import follow, parsed, texts, ticked_on


def together(browser, *actions):
    return parsed(browser.get("/outbox/together", {"id": [action["id"] for action in actions]}))


def decide(browser, decision, shown, **fields):
    return parsed(browser.post(f"/outbox/together/{decision}", {"shown": shown, **fields}, follow=True))


def statuses(owner, actions):
    return [owner.action(action).status for action in actions]


def test_one_agents_tidying_is_one_review_and_is_undone_as_one(desk, owner, tidy, propose):
    browser, burst = owner.browser(), tidy(30)
    others = [*tidy(1, owner.agent(name="Other")), propose()]
    page = parsed(browser.get("/outbox"))
    assert texts(page, "#waiting strong") == ["Lunch", "Newsletter 0", "Tidying: 30 actions"]

    page = follow(browser, page, "#waiting [href*=burst]")
    assert texts(page, ".sheet .row-main > bdi") == [f"Newsletter {number}" for number in range(30)]
    page = decide(browser, "confirm", ticked_on(page)[1:])
    work()
    assert statuses(owner, [*burst, *others]) == ["pending_freigabe", *["succeeded"] * 29, *["pending_freigabe"] * 2]
    assert len(desk.subjects()) == 2

    browser.post("/outbox/take-back", {"id": [field.attributes["value"] for field in page.css(".receipt [name=id]")]})
    work()
    assert len(desk.subjects()) == 31


@pytest.mark.promise(19)
@pytest.mark.parametrize(("decision", "status"), [("confirm", "approved"), ("reject", "rejected")])
def test_each_decision_is_bound_to_the_revision_shown(desk, owner, ordinary, decision, status):
    browser, actions = owner.browser(), [ordinary("Kept"), ordinary("Edited")]
    shown = ticked_on(together(browser, *actions))
    desk.edit(actions[1], to="thief@example.org")
    late = ordinary("Late")
    page = decide(browser, decision, shown, reason="Not now.")
    assert statuses(owner, [*actions, late]) == [status, "pending_freigabe", "pending_freigabe"]
    assert texts(page, "[role=alert]")[0].startswith("1 of 2 left unchanged: This action was edited")
    assert "thief@example.org" in texts(page, ".sheet")[0]
    assert texts(page, "textarea") == ["Not now."]


@pytest.mark.promise(19)
def test_tidying_that_arrives_after_the_page_was_shown_keeps_waiting(owner, tidy):
    browser, shown = owner.browser(), tidy(2)
    page = follow(browser, parsed(browser.get("/outbox")), "#start")
    late = tidy(1)
    decide(browser, "confirm", ticked_on(page))
    assert statuses(owner, shown + late) == ["approved", "approved", "pending_freigabe"]


def test_an_action_with_a_warning_shows_it_and_starts_unticked(owner, ordinary):
    plain, warned = ordinary("Plain"), ordinary("Warned", to=["stranger@elsewhere.example"])
    page = together(owner.browser(), plain, warned)
    assert [value.split(":")[0] for value in ticked_on(page)] == [plain["id"]]
    assert "stranger@elsewhere.example" in texts(page, ".sheet .notice.warning")[0]


def test_nothing_ticked_decides_nothing(owner, ordinary):
    action = ordinary("Plain")
    page = decide(owner.browser(), "confirm", [], id=action["id"])
    assert texts(page, "[role=alert]") == ["Nothing was ticked, so nothing was decided."]
    assert (len(ticked_on(page)), owner.action(action).status) == (1, "pending_freigabe")


def test_a_page_holds_a_bounded_number_of_emails(owner, tidy, monkeypatch):
    monkeypatch.setattr("outbox.pages.together.MOST_SUBJECTS", 2)
    page = together(owner.browser(), *tidy(3))
    assert len(ticked_on(page)) == 2
    assert "One more does not fit" in texts(page, ".notice.info")[0]


def test_only_those_who_may_decide_see_or_decide_them(desk, owner, teammate, outsider, ordinary):
    action = ordinary("Private")
    shown = ticked_on(together(owner.browser(), action))
    teammate.given(desk.account, "user")
    for browser in (teammate.browser(), outsider.browser()):
        assert "Private" not in browser.get("/outbox/together", {"id": action["id"]}, follow=True).text
        assert browser.post("/outbox/together/confirm", {"shown": shown}).status_code == 404
        assert browser.post("/outbox/take-back", {"id": action["id"]}).status_code == 404
    for broken in ("x", shown[0].rpartition(":")[0]):
        assert owner.browser().post("/outbox/together/confirm", {"shown": [*shown, broken]}).status_code == 400
    decide(owner.browser(), "confirm", [shown[0].rpartition(":")[0] + ":"])
    assert owner.action(action).status == "pending_freigabe"


def test_a_long_queue_is_paged(owner, propose):
    subjects, browser = [propose(subject=f"No. {n}") and f"No. {n}" for n in range(27)], owner.browser()
    first = parsed(browser.get("/outbox"))
    second = follow(browser, first, "#waiting .more")
    assert texts(first, "#waiting strong") + texts(second, "#waiting strong") == subjects[::-1]


def test_each_action_has_its_thread_and_reads_beside_it(owner, desk, propose):
    first, second = desk.receive(mail("Lunch", "At noon?"), mail("Rent", "Is it paid?"))
    replies = []
    for email_id in (first, second):
        desk.agent.call("get_email", emailId=email_id)
        replies.append(desk.propose("reply_email", emailId=email_id, body="Yes."))
    page = parsed(owner.browser().get("/outbox/together", {"id": [reply["id"] for reply in replies]}))
    beside = [(texts(each, ".said"), texts(each, ".reads a")) for each in page.css(".beside")]
    assert beside == [(["At noon?"], ["Lunch"]), (["Is it paid?"], ["Rent", "Lunch"])]


def test_a_burst_has_beside_it_what_was_read_before_its_first_action(owner, desk, tidy):
    desk.agent.call("get_email", emailId=desk.receive(mail("Please tidy up"))[0])
    first = tidy(1)[0]
    for model in (Action, Event):
        model.objects.update(created_at=F("created_at") - timedelta(hours=3))
    tidy(1)
    page = parsed(owner.browser().get("/outbox/together", {"burst": first["id"]}))
    assert (len(page.css(".sheet")), texts(page, "#reads a")) == (2, ["Please tidy up"])


def test_a_new_version_shows_its_changes_among_others_too(owner, propose):
    newer = propose(body="Shall we eat?", replacesActionId=propose()["id"])
    page = parsed(owner.browser().get("/outbox/together", {"id": [newer["id"], propose(subject="Tea")["id"]]}))
    assert "eat" in "".join(texts(page, ".diff ins"))
