"""Chromium's own subscribing needs Google's service, so that one call is replaced. The worker is the real one."""

import json
from datetime import timedelta

from outbox.notices import tasks
from tests.ironbrain.accounts.visitors import sign_in_page
from tests.lab.background import eventually
from tests.lab.browser import PHONE

SHOWN = """async () => {
    const shown = await (await navigator.serviceWorker.ready).getNotifications();
    return shown.map((each) => [each.title, each.data]);
}"""


def test_it_installs_subscribes_and_shows_a_push(live_server, make_page, owner, propose, push_service, monkeypatch):
    monkeypatch.setattr("outbox.notices.noticing.PUSH_DELAY", timedelta(0))
    page = make_page(**PHONE, permissions=["notifications"])
    devtools, workers = page.context.new_cdp_session(page), []
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: workers.extend(event["registrations"]))
    devtools.send("ServiceWorker.enable")
    sign_in_page(page, live_server.url, owner)
    page.wait_for_url("**/outbox")
    page.goto(f"{live_server.url}/settings/notifications")

    manifest = devtools.send("Page.getAppManifest")
    assert manifest["errors"] == [] and json.loads(manifest["data"])["display"] == "standalone"
    obstacles = {error["errorId"] for error in devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]}
    assert obstacles <= {"in-incognito"}

    phone = push_service.new_phone(page.get_attribute("[data-push-key]", "data-push-key"))
    page.evaluate("given => { PushManager.prototype.subscribe = async () => given }", phone.subscription)
    page.get_by_role("button", name="Turn on for this device").click()
    page.get_by_text("This device", exact=True).wait_for()

    action = propose()
    tasks.tell()
    target = {"origin": live_server.url, "registrationId": workers[0]["registrationId"]}
    devtools.send("ServiceWorker.deliverPushMessage", target | {"data": json.dumps(phone.shown[0])})
    assert eventually(lambda: page.evaluate(SHOWN)) == [["1 action waits for your approval", action["reviewUrl"]]]
