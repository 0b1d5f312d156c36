"""Every page that links lead to, held against axe-core and the content security policy."""

import json
import re
from urllib.parse import urljoin, urlsplit

import pytest
from django.test import Client
from django.urls import resolve

from ironbrain.accounts import resets
from ironbrain.accounts.models import Membership, Organization
from ironbrain.catalog.registry import OPERATIONS
from outbox import decisions
from outbox.integrations.webhooks import delivering
from outbox.integrations.webhooks.family import WEBHOOKS
from outbox.kinds import KINDS
from outbox.models import Action
from tests.cast import at_once
from tests.catalog.test_access import EVERY_SCOPE, arguments_for, examples_of
from tests.ironbrain.accounts.oauth.flow import Flow
from tests.ironbrain.accounts.visitors import add_app, link_in, sign_in, sign_in_page
from tests.lab.browser import PHONE
from tests.lab.environment import CHECKOUT, PASSWORD
from tests.outbox.integrations.inboxes.office import Office, connect, save
from tests.outbox.integrations.inboxes.servers import Model, Receiver, reply
from tests.outbox.notices.push_service import PushService
from tests.outbox.pages.reading import parsed

AXE = CHECKOUT / "tests/mcpserver/node/node_modules/axe-core/axe.min.js"
FAULTS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 200)}`)"""
WITH_FIELDS = {"mcp_tool": {"tool": "add_note", "arguments": {"title": "Milk", "tags": ["shopping"]}}}
SET_UP = "/settings/security/add"
SPILLING = """[...document.querySelectorAll(".button, .badge")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1)
    .map((each) => `text spills: ${each.innerText}`)"""
LOOKS = {"light": {"width": 1280, "height": 720}, "dark": PHONE["viewport"]}


class Asking:
    """The `request` that an integration's examples expect, for one operation."""

    def __init__(self, request, operation):
        self.addfinalizer = request.addfinalizer
        self.getfixturevalue = lambda name: operation if name == "operation" else request.getfixturevalue(name)


def sort_of(path):
    """Pages of one sort look alike, so one stands for all."""
    match = resolve(urlsplit(path).path)
    action = Action.objects.filter(id=match.kwargs.get("action_id")).first()
    if action is None or not match.view_name.startswith("outbox-"):
        return match.view_name, *(value for value in match.kwargs.values() if str(value).isalpha())
    kind = KINDS[action.kind]
    state = (action.status, bool(action.replaces_id)) if match.view_name == "outbox-action" else ()
    return match.view_name, kind.preview_template, *state


def crawl(browser, *starts):
    found, pages, todo = set(), [], list(starts)
    while todo:
        path = todo.pop(0)
        if not path.startswith("/") or path.startswith(("//", "/admin/", "/static/", "/api/")):
            continue
        if path in found or (sort_of(path) in found and path not in starts):
            continue
        found |= {path, sort_of(path)}
        response = browser.get(path)
        if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
            pages.append(path)
            todo += [urljoin(path, link.attributes["href"] or "") for link in parsed(response).css("a[href]")]
    return pages


def faults_on(page):
    page.evaluate(AXE.read_text())
    faults = []
    for scheme, size in LOOKS.items():
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        faults += page.evaluate(FAULTS) + page.evaluate(SPILLING)
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            faults.append(f"wider than {size['width']} pixels")
    return faults


def audit(page, origin, paths):
    faults = {}
    for path in paths:
        page.goto(origin + path)
        faults[path] = faults_on(page)
    return {path: found for path, found in faults.items() if found}


def propose_one_of_each_kind(request, owner):
    agent, furnished = owner.agent(*EVERY_SCOPE), {}
    for kind in (kind for kind in KINDS.values() if kind.route and not Action.objects.filter(kind=kind.name).exists()):
        operation = OPERATIONS[kind.tool_name]
        examples = examples_of(operation)
        if (key := (examples, operation.account_kind)) not in furnished:
            furnished[key] = examples.furnish(Asking(request, operation), owner, f"quokka{len(furnished)}")[1]
        values = furnished[key]
        arguments = arguments_for(operation, values(agent) if callable(values) else values)
        agent.call(operation.name, **arguments | WITH_FIELDS.get(kind.name, {}))


@pytest.fixture
def starts(request, desk, owner, teammate, ordinary, tidy):
    """Fills the Outbox with actions in many states and one of each kind, and gives pages that links may not reach."""
    teammate.given(desk.account, "approver")
    first = ordinary("Lunch")
    decisions.request_changes(teammate.caller, teammate.action(first), "Friendlier, please.", 1)
    replacing = ordinary("Lunch?", replacesActionId=first["id"], rationale="As asked.", confidence=0.9)
    warned = ordinary("Invoice", to=["pay@examp1e.org"], body="See the attached file.\u202e")
    desk.approve(ordinary("Refused", to=["nobody@example.org"]))
    desk.smtp.drop_reply("MESSAGE")
    desk.approve(ordinary("Lost"))
    Membership.objects.update(take_back_seconds=300)
    owner.confirm(ordinary("Leaving"))
    burst = tidy(2)
    propose_one_of_each_kind(request, owner)
    together = f"/outbox/together?id={replacing['id']}&id={warned['id']}"
    actions = {sort_of(path): path for path in (f"/outbox/{action.id}" for action in Action.objects.all())}
    return (
        "/outbox",
        f"/outbox/together?burst={burst[0]['id']}",
        together,
        f"/outbox/{warned['id']}",
        *actions.values(),
    )


@pytest.fixture
def at_work(transactional_db, owner, imap, smtp, stack):
    """Pages that fill only once workers have run or a device is known."""
    model, receiver, push_service = (stack.enter_context(server()) for server in (Model, Receiver, PushService))
    webhook = save(WEBHOOKS, owner, name="Ticket system", url=receiver.url, events=["run.*", "action.*"])
    office, model.steps = Office(owner, imap, model, connect(owner, imap, smtp, stack)).open(), [reply()]
    # A run has an event loop of its own, and Playwright's occupies this thread.
    [run] = at_once(lambda: office.process("Could we move Thursday's appointment to the afternoon?"))
    receiver.fail(500)
    while due := delivering.due_webhooks():
        delivering.tend(due[0])

    browser = owner.browser()
    key = parsed(browser.get("/settings/notifications")).css_first("[data-push-key]").attributes["data-push-key"]
    browser.post(
        "/settings/notifications/devices", {"subscription": json.dumps(push_service.new_phone(key).subscription)}
    )
    return {
        f"/inbox/webhooks/{webhook.id}": "HTTP 500",
        f"/inbox/runs/{run.id}": "What it proposed",
        f"/inbox/emails/{run.email_id}": "Clerk",
        f"/inbox/agents/{office.agent.id}": "Thursday",
        "/settings/notifications": "Send a test push",
    }


def test_full_pages_have_no_serious_fault(visit, live_server, owner, starts):
    paths = crawl(owner.browser(), *dict.fromkeys(starts))
    assert len(paths) > 30
    assert audit(visit("/outbox"), live_server.url, paths) == {}


def test_empty_and_public_pages_have_no_serious_fault(visit, live_server, owner):
    page, menu = visit("/outbox"), parsed(owner.browser().get("/outbox")).css("nav a")
    assert audit(page, live_server.url, [*{link.attributes["href"] for link in menu}, "/nowhere"]) == {}
    page.goto(f"{live_server.url}/outbox")
    page.keyboard.press("?")
    assert faults_on(page) == []
    page.context.clear_cookies()
    assert audit(page, live_server.url, crawl(Client(), "/accounts/login/")) == {}


def test_consent_and_enrolment_have_no_serious_fault(visit, live_server, owner, sender):
    page, flow = visit("/outbox"), Flow(owner.browser())
    assert audit(page, live_server.url, [flow.url(client_id="unknown"), flow.url()]) == {}
    assert page.locator("[name=allow]").is_visible()
    Organization.objects.update(requires_second_factor=True)
    assert audit(page, live_server.url, [SET_UP, f"{SET_UP}/app"]) == {}
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Continue").click()
    page.wait_for_url(f"**{SET_UP}/app")
    assert audit(page, live_server.url, [f"{SET_UP}/app", f"{SET_UP}/passkey"]) == {}
    assert page.url.endswith(f"{SET_UP}/passkey")


def test_deliveries_runs_and_devices_have_no_serious_fault(visit, live_server, at_work):
    page = visit("/outbox")
    for path, text in at_work.items():
        assert audit(page, live_server.url, [path]) == {}
        assert text in page.inner_text("main")


def test_pages_behind_a_secret_link_have_no_serious_fault(visit, live_server, owner, teammate):
    invitation = link_in(owner.browser().post("/settings/members", {"email": "ada@example.test", "role": "member"}))
    page = visit("/outbox")
    page.context.clear_cookies()
    for link in (invitation, resets.link_from_operator(teammate.person)):
        assert audit(page, live_server.url, [urlsplit(link).path]) == {}
        assert page.locator("[name=password_again]").is_visible()
    assert audit(page, live_server.url, ["/join/used", "/accounts/inactive/"]) == {}


def test_answers_to_forms_have_no_serious_fault(visit, live_server, owner, teammate):
    page = visit("/agents/new-token")
    page.fill("[name=name]", "Assistant")
    page.locator("main .button.primary").click()
    page.locator(".copyable").first.wait_for()
    assert faults_on(page) == []

    add_app(sign_in(teammate.person.email, PASSWORD))
    page.context.clear_cookies()
    sign_in_page(page, live_server.url, teammate)
    page.fill("[name=code]", "wrong")
    page.press("[name=code]", "Enter")
    page.locator(".errorlist, [role=alert]:visible").first.wait_for()
    assert faults_on(page) == []


def test_the_audit_finds_a_fault(page):
    page.set_content('<button></button><p class="badge" style="width: 5px">Long</p>')
    assert {"button-name: <button></button>", "text spills: Long"} <= set(faults_on(page))


def test_the_browser_runs_no_inline_script(live_server, page):
    policy = page.goto(f"{live_server.url}/accounts/login/").headers["content-security-policy"]
    assert "unsafe" not in policy
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = true'}))")
    assert page.evaluate("window.ran") is None


def test_no_template_has_inline_script_or_style():
    inline = re.compile(r'<style|<script(?![^>]*(src=|type="application/json"))|\s(style|on[a-z]+|hx-on[\w:-]*)=["\']')
    assert [str(file) for file in (CHECKOUT / "templates").rglob("*.html") if inline.search(file.read_text())] == []
