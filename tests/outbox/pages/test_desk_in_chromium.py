"""Deciding quickly in a real browser, and what keeps that safe."""

import pytest
from playwright.sync_api import expect

from ironbrain.accounts.models import Membership
from outbox.kinds import KINDS
from outbox.models import Action
from tests.cast import work
from tests.lab.browser import PHONE
from tests.outbox.integrations.mail.actions.desk import ANNA, mail
from tests.outbox.pages.ordinary import ordinary_day

__all__ = ["ordinary_day"]

DEVICES = pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
LONG = "\n".join(f"Line {number}" for number in range(70))


@pytest.fixture(autouse=True)
def patience():
    expect.set_options(timeout=30_000)
    yield
    expect.set_options(timeout=None)


def showing(page, title):
    """Waits until the review of that title takes decisions."""
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    page.wait_for_load_state()
    expect(page.locator("[data-confirms]")).to_be_enabled()


def refresh(page):
    page.locator("#lists").dispatch_event("poll")


def posts_of(page):
    posted = []
    page.on("request", lambda request: request.method == "POST" and posted.append(request.url))
    return posted


def waiting():
    return sorted(Action.objects.filter(status="pending_freigabe").values_list("title", flat=True))


@pytest.mark.parametrize("height", [720, 800])
def test_twenty_ordinary_actions_are_cleared_with_one_key_each(visit, desk, ordinary_day, height):
    rows = [desk.owner.action(action) for action in reversed(ordinary_day)]
    page = visit("/outbox", viewport={"width": 1280, "height": height})
    page.keyboard.press("s")
    for row in rows:
        showing(page, row.title)
        expect(page.locator(".decision"), row.title).to_have_attribute("data-seen", "")
        for needed in page.locator("#preview > :is(.facts, .letter, .notice), .fold summary, .emails").all():
            expect(needed).to_be_in_viewport(ratio=1)
        page.keyboard.press("d" if row == rows[7] else "a")
    expect(page.locator("#status")).to_have_text("Approved")
    work()
    assert [desk.owner.action(row).status for row in rows] == ["succeeded"] * 7 + ["rejected"] + ["succeeded"] * 12


def test_the_key_does_not_skip_an_agents_words_in_a_quote(visit, desk, ordinary):
    draft = desk.do("save_draft", subject="Notes", body=LONG, confidence=1)["result"]["emailId"]
    page = visit(f"/outbox/{desk.propose('forward_email', emailId=draft, to=[ANNA])['id']}")
    showing(page, "Fwd: Notes")
    page.keyboard.press("a")
    page.wait_for_function("() => scrollY > 0")
    assert waiting() == ["Fwd: Notes"]


def test_a_fold_is_opened_by_key_and_what_stands_beside_several_needs_no_closer_look(visit, desk, ordinary):
    replies = [
        desk.propose("reply_email", emailId=email_id, body=body)
        for email_id, body in zip(desk.receive(mail("One", LONG), mail("Two", LONG)), ["Yes.", "Never."], strict=True)
    ]
    page = visit(
        f"/outbox/together?id={replies[0]['id']}&id={replies[1]['id']}", viewport={"width": 1280, "height": 1400}
    )
    showing(page, "2 actions together")
    for is_open in (True, False):
        page.keyboard.press("o")
        expect(page.locator(".fold .letter").last).to_be_visible(visible=is_open)
    page.wait_for_timeout(500)
    expect(page.locator(".decision")).to_have_attribute("data-seen", "")
    page.keyboard.press("a")
    expect(page.locator(".receipt")).to_contain_text("2 actions")


def test_no_key_or_click_decides_in_the_first_moment_and_a_held_key_never(visit, live_server, ordinary):
    action, page = ordinary("Quick"), visit("/outbox")
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.goto(f"{live_server.url}/outbox/{action['id']}")
    posted = posts_of(page)
    page.locator("[data-confirms]").click(force=True)
    for key in "ad":
        page.keyboard.press(key)
    page.keyboard.down("a")
    page.clock.resume()
    showing(page, "Quick")
    page.keyboard.down("a")
    page.keyboard.up("a")
    page.keyboard.press("Control+a")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Confirm, and go on")
    page.keyboard.press("a")
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert (posted, waiting()) == ([], ["Quick"])


def test_the_key_shows_all_of_a_long_text_before_it_confirms(visit, ordinary):
    page = visit(f"/outbox/{ordinary('Long', body=LONG)['id']}")
    showing(page, "Long")
    expect(page.get_by_role("button", name="There is more to see")).to_be_visible()
    posted = posts_of(page)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    while True:
        page.wait_for_timeout(500)
        if page.locator("#read-on").is_hidden():
            break
        with page.expect_event("console"):
            page.evaluate("addEventListener('scroll', () => console.log('scrolled'), {once: true})")
            page.keyboard.press("a")
        assert posted == []
    page.keyboard.press("a")
    expect(page.locator("#status")).to_have_text("Approved")


def test_a_warning_stops_the_key_until_enter_is_pressed(visit, ordinary):
    page = visit(f"/outbox/{ordinary('Odd', to=['stranger@elsewhere.example'])['id']}")
    showing(page, "Odd")
    posted = posts_of(page)
    for key in "aaa":
        page.keyboard.press(key)
    expect(page.get_by_text("Press Enter to confirm it")).to_be_visible()
    expect(page.get_by_text("First-time recipient")).to_be_in_viewport()
    assert posted == []
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Approved")


def test_a_change_to_what_agents_can_reach_needs_enter_too(visit, monkeypatch, ordinary):
    monkeypatch.setattr(KINDS["send_email"], "always_asks", True)
    page = visit(f"/outbox/{ordinary('Reach')['id']}")
    showing(page, "Reach")
    page.keyboard.press("a")
    expect(page.get_by_text("Press Enter to confirm it")).to_be_visible()
    assert waiting() == ["Reach"]


def test_among_several_a_change_to_what_agents_can_reach_still_needs_a_closer_look(visit, ordinary, monkeypatch):
    monkeypatch.setattr(KINDS["send_email"], "always_asks", True)
    page = visit(f"/outbox/together?id={ordinary('Reach')['id']}")
    showing(page, "1 action")
    expect(page.locator(".decision")).to_have_attribute("data-seen", "")
    for key in "*a":
        page.keyboard.press(key)
    expect(page.locator("#heed")).to_be_visible()
    assert waiting() == ["Reach"]


def test_editing_asking_and_taking_back_need_no_pointer(visit, desk, ordinary):
    Membership.objects.update(take_back_seconds=300)
    older, _ = ordinary("Older"), ordinary("Newer")
    page = visit("/outbox")
    for key in ("j", "j", "k", "Enter"):
        page.keyboard.press(key)
    for title, key in (("Newer", "a"), ("Older", "z"), ("Newer", "j"), ("Older", "c")):
        showing(page, title)
        page.keyboard.press(key)
    expect(page.get_by_label("What should change?")).to_be_focused()
    page.keyboard.type("add a date")
    page.keyboard.press("Control+Enter")
    showing(page, "Newer")
    page.keyboard.press("e")
    expect(page.locator("textarea[name=body]")).to_be_focused()
    page.get_by_label("Subject").fill("Newest")
    page.keyboard.press("Control+Enter")
    showing(page, "Newest")
    assert (waiting(), desk.report(older)["reason"]) == (["Newest"], "add a date")


def test_the_history_is_searched_while_typing_and_exported(visit, ordinary):
    ordinary("Invoice")
    page = visit("/outbox")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.wait_for_load_state()
    page.keyboard.type("invo")
    expect(page.locator("#history strong")).to_have_text(["Invoice"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2


@DEVICES
def test_several_are_ticked_reviewed_and_rejected_together(visit, desk, ordinary, device):
    actions = [ordinary(subject) for subject in ("One", "Two", "Three")]
    page = visit("/outbox", **device)
    for subject in ("One", "Three"):
        page.get_by_role("checkbox", name=subject).check()
    page.get_by_role("button", name="Review together").click()
    page.locator("summary", has_text="Reject ticked").click()
    page.get_by_label("Reason").fill("Not today.")
    page.get_by_role("button", name="Reject these actions").click()
    showing(page, "Two")
    assert [desk.report(action).get("reason") for action in actions] == ["Not today.", None, "Not today."]


@DEVICES
def test_a_burst_is_confirmed_without_what_is_unticked(visit, desk, tidy, device):
    tidy(4)
    page = visit("/outbox", **device)
    page.get_by_role("link", name="Tidying: 4 actions").click()
    page.get_by_role("checkbox", name="Newsletter 2").uncheck()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    page.get_by_role("button", name="Confirm ticked 3").click()
    showing(page, "Newsletter 2")
    work()
    assert desk.subjects() == ["Newsletter 2"]


@pytest.mark.parametrize("use", ["pointer", "tick", "finger"])
def test_no_update_moves_a_row_that_is_in_use(visit, owner, ordinary, use):
    _, gone = ordinary("Aimed at"), ordinary("Gone")
    page = visit("/outbox", **(PHONE if use == "finger" else {}))
    row = page.get_by_role("link", name="Aimed at")
    if use == "pointer":
        row.hover()
    elif use == "tick":
        for key in "jjx":
            page.keyboard.press(key)
    place = row.bounding_box()
    owner.reject(gone)
    for subject in ("New", "Newer"):
        ordinary(subject)
    refresh(page)
    expect(page.locator(".stale strong")).to_have_text("Gone")
    assert row.bounding_box() == place
    page.get_by_role("button", name="Show what is new").dispatch_event("click")
    expect(page.locator("#waiting strong")).to_have_text(["Newer", "New", "Aimed at"])
    expect(page.get_by_role("checkbox", name="Aimed at")).to_be_checked(checked=use == "tick")


def test_the_buttons_stay_where_they_are_when_a_colleague_decides_first(visit, owner, ordinary):
    action = ordinary("Shared")
    page = visit(f"/outbox/{action['id']}")
    place = page.locator("[data-confirms]").bounding_box()
    owner.reject(action)
    expect(page.get_by_text("Its status is now: Rejected")).to_be_visible()
    assert page.locator("[data-confirms]").bounding_box() == place
