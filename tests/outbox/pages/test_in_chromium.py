import pytest
from playwright.sync_api import expect

from ironbrain.accounts.invitations import first_owner_link
from ironbrain.accounts.models import Person
from tests.cast import work
from tests.lab.browser import PHONE

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script>{{7*7}}'


def poll(page):
    """As when the person comes back to the tab, which spares the wait for the timer."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def test_the_first_owner_signs_up_and_copies_an_invitation(live_server, make_page, settings):
    settings.PUBLIC_URL = live_server.url
    page = make_page(timezone_id="Asia/Tokyo", permissions=["clipboard-read", "clipboard-write"])
    page.goto(first_owner_link())
    for name, value in {"name": "Ada", "email": "ada@example.test", "organization": "Engines"}.items():
        page.fill(f"[name={name}]", value)
    for field in page.locator("[type=password]").all():
        field.fill("a long enough password")
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("link", name="Connect a mailbox")).to_be_visible()
    assert Person.objects.get().time_zone == "Asia/Tokyo"

    page.goto(f"{live_server.url}/settings/members")
    page.get_by_label("Email address").fill("bo@example.test")
    page.get_by_role("button", name="Create invitation link").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith(f"{live_server.url}/join/")


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_a_proposal_appears_by_itself_and_is_edited_confirmed_and_followed(visit, desk, propose, device):
    page = visit("/outbox", **device)
    propose(subject="Lunch " + "w" * 150)
    page.get_by_role("link", name="Lunch").click()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Subject").fill("Dinner")
    page.get_by_role("button", name="Save changes").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#status")).to_have_text("Approved")
    work()
    expect(page.locator("#status")).to_have_text("Done", timeout=30_000)
    assert [delivery.message["Subject"] for delivery in desk.smtp.deliveries] == ["Dinner"]


@pytest.mark.promise(17)
def test_content_is_not_swapped_under_the_confirm_button(visit, desk, owner, propose):
    action = propose()
    page = visit(f"/outbox/{action['id']}")
    desk.edit(action, subject="Changed")
    poll(page)
    expect(page.get_by_text("has changed since you opened it")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text("Lunch")
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Changed")
    assert owner.action(action).status == "pending_freigabe"


def test_an_update_discards_nothing_typed(visit, owner, propose):
    action = propose()
    editing, rejecting = visit(f"/outbox/{action['id']}/edit"), visit(f"/outbox/{action['id']}")
    rejecting.locator("summary", has_text="Reject").click()
    for page in (editing, rejecting):
        page.fill("textarea:visible", "Half a thought")
    owner.reject(action)
    for page in (editing, rejecting):
        poll(page)
        expect(page.get_by_text("Its status is now: Rejected")).to_be_visible()
        expect(page.locator("textarea:visible")).to_have_value("Half a thought")
    editing.get_by_role("button", name="Save changes").click()
    expect(editing.get_by_role("alert")).to_contain_text("Rejected")
    expect(editing.locator("textarea")).to_have_value("Half a thought")


def test_a_page_says_when_it_is_cut_off_and_leaves_when_signed_out(visit):
    page = visit("/outbox")
    page.context.set_offline(True)
    poll(page)
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible(timeout=30_000)
    expect(page.get_by_role("navigation")).to_have_count(0)


def test_hostile_text_stays_text(visit, desk, owner):
    Person.objects.update(name=HOSTILE)
    letter = {"to": ["anna@example.org"], "subject": HOSTILE, "body": HOSTILE, "rationale": f"{HOSTILE}\u202e"}
    action = owner.agent(name=HOSTILE).call("enqueue_send_email", **letter)
    desk.edit(action, subject=f"Re: {HOSTILE}", body=f"{HOSTILE}\n\nand more")
    owner.reject(action, HOSTILE)
    for path in ("/outbox", f"/settings/members/{owner.membership.id}", f"/outbox/{action['id']}"):
        page = visit(path)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        expect(page.locator("main :is(img, script)")).to_have_count(0)
    expect(page.locator("#claim mark")).to_have_text("U+202E")
