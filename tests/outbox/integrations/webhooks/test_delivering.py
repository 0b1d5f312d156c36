import json
from datetime import timedelta

import pytest
from django.utils import timezone
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from outbox.integrations.webhooks import delivering
from outbox.integrations.webhooks.family import WEBHOOKS
from outbox.integrations.webhooks.models import Delivery, Webhook
from tests.manual import pages
from tests.outbox.integrations.inboxes.office import save
from tests.outbox.integrations.inboxes.servers import Receiver

pytestmark = pytest.mark.promise(7)


@pytest.fixture
def receiver(stack):
    return stack.enter_context(Receiver())


@pytest.fixture
def webhook(owner, receiver):
    return save(WEBHOOKS, owner, url=f"{receiver.url}/key-in-path", events=["Action.Proposed"])


@pytest.fixture
def manager(owner):
    return owner.agent("inbox/webhooks:write")


def deliver():
    while due := delivering.due_webhooks():
        delivering.tend(due[0])


def wait_for_next_attempt():
    """Gives the seconds that it skips."""
    wait = Delivery.objects.get().due_at - timezone.now()
    Delivery.objects.update(due_at=timezone.now())
    if since := Webhook.objects.get().failing_since:
        Webhook.objects.update(failing_since=since - wait)
    deliver()
    return wait.total_seconds()


def test_the_manuals_receiver_gets_the_event_that_it_shows(webhook, receiver, propose):
    propose()
    deliver()
    (code,), (shown,) = pages.blocks("webhooks", "python"), map(json.loads, pages.blocks("webhooks", "json"))
    exec(code.replace("whsec_…", webhook.secret), names := {"request": receiver.requests[0]})
    event = names["event"]
    assert (event["type"], event.keys()) == (shown["type"], shown.keys())
    assert event["data"].keys() == shown["data"].keys()


def test_it_is_signed_and_carries_ids_only(webhook, receiver, propose):
    action = propose(subject="Quokka")
    deliver()
    [request], verifier = receiver.requests, Verifier(webhook.secret)
    event = verifier.verify(request.body, request.headers)
    assert (event["type"], event["data"]["subjectId"]) == ("action.proposed", action["id"])
    assert b"Quokka" not in request.body and b"@" not in request.body

    with pytest.raises(WebhookVerificationError, match="No matching"):
        verifier.verify(request.body.replace(b"proposed", b"approved"), request.headers)
    for shift, complaint in ((-600, "too old"), (600, "too new"), (1, "No matching")):
        moved = str(int(request.headers["webhook-timestamp"]) + shift)
        with pytest.raises(WebhookVerificationError, match=complaint):
            verifier.verify(request.body, request.headers | {"webhook-timestamp": moved})


def test_by_default_it_gets_all_that_its_person_may_see_from_now_on(owner, teammate, receiver, propose, monkeypatch):
    monkeypatch.setattr(delivering, "EVENTS_AT_ONCE", 2)
    propose()
    save(WEBHOOKS, owner, url=receiver.url)
    teammate.agent()
    owner.reject(propose(subject="Second"))
    deliver()
    assert receiver.types == ["webhook.created", "action.proposed", "action.rejected"]


@pytest.mark.parametrize("fault", [302, 429, 500, "timeout"])
def test_a_failure_is_retried_under_the_same_id(webhook, receiver, propose, manager, monkeypatch, fault):
    propose()
    with monkeypatch.context() as patch:
        if fault == "timeout":
            patch.setattr(delivering, "TIMEOUT", 1)
            receiver.gate.clear()
        else:
            receiver.fail(
                fault, location=f"{receiver.url}/elsewhere", **({"retry_after": "900"} if fault == 429 else {})
            )
        deliver()
    receiver.gate.set()
    assert (wait_for_next_attempt() > 600) == (fault == 429)

    assert {(request.path, request.headers["webhook-id"]) for request in receiver.requests} == {
        ("/key-in-path", str(Delivery.objects.get().id))
    }
    [logged] = manager.call("webhooks_deliveries", webhookId=webhook.id)["items"]
    codes = [attempt.get("statusCode", "timeout") for attempt in logged["attempts"]]
    assert (logged["status"], codes) == ("succeeded", [fault, 200])
    assert "key-in-path" not in str([logged, manager.call("webhooks_get", webhookId=webhook.id)])


def test_a_worker_that_dies_before_it_notes_the_answer_sends_again(webhook, receiver, propose, monkeypatch):
    propose()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(delivering, "_conclude", lambda *_: 1 / 0)
        deliver()
    wait_for_next_attempt()
    assert len(receiver.requests) == 2 and Delivery.objects.get().status == "succeeded"


def test_lasting_failure_switches_it_off_and_a_replay_makes_up_for_it(owner, webhook, receiver, propose, manager):
    receiver.fail(500, times=10)
    propose()
    deliver()
    waits = [wait_for_next_attempt() for _ in range(9)]
    assert waits == sorted(waits) and sum(waits) > 3 * 24 * 3600
    assert "three days" in manager.call("webhooks_get", webhookId=webhook.id)["problem"]
    assert manager.refused("webhooks_replay", webhookId=webhook.id)["code"] == "conflict"

    save(WEBHOOKS, owner, webhook, enabled=True)
    assert manager.call("webhooks_replay", webhookId=webhook.id)["pendingCount"] == 1
    deliver()
    assert (Delivery.objects.get().status, Webhook.objects.get().problem) == ("succeeded", "")


def test_gone_switches_it_off_at_once(webhook, receiver, propose):
    receiver.fail(410)
    propose()
    propose(subject="Second")
    deliver()
    assert (len(receiver.requests), Webhook.objects.get().enabled) == (1, False)
    assert set(Delivery.objects.values_list("status", flat=True)) == {"failed"}


def test_two_secrets_sign_during_the_overlap_and_no_agent_sees_either(owner, webhook, receiver, manager):
    def accepted_by(secret):
        manager.call("webhooks_ping", webhookId=webhook.id)
        deliver()
        try:
            return Verifier(secret).verify(receiver.requests[-1].body, receiver.requests[-1].headers)["type"]
        except WebhookVerificationError:
            return None

    action = manager.call("webhooks_rotate_secret", webhookId=webhook.id)
    assert "24" in owner.browser().get(f"/outbox/{action['id']}").text
    owner.carry_out(action)
    deliver()
    old, new = webhook.secret, Webhook.objects.get().secret
    assert old != new and [accepted_by(old), accepted_by(new)] == ["webhook.ping"] * 2
    Webhook.objects.update(old_secret_until=timezone.now() - timedelta(seconds=1))
    assert [accepted_by(old), accepted_by(new)] == [None, "webhook.ping"]
    assert "whsec_" not in str([manager.call("get_action", actionId=action["id"]), manager.call("webhooks_list")])

    save(WEBHOOKS, owner, webhook, url=f"{receiver.url}/moved")
    assert accepted_by(new) is None


@pytest.mark.promise(12)
def test_it_passes_the_address_guard(webhook, receiver, manager, settings):
    settings.PRIVATE_HOSTS = []
    assert "IRONBRAIN_PRIVATE_HOSTS" in manager.refused("webhooks_create", url=receiver.url)["hint"]
    assert "no encryption" in manager.refused("webhooks_create", url="http://hooks.example.test")["message"]
    manager.call("webhooks_ping", webhookId=webhook.id)
    deliver()
    assert receiver.requests == [] and "private network" in Delivery.objects.get().attempts[0]["error"]


def test_the_page_pings_replays_and_rotates(owner, webhook, receiver):
    browser, path = owner.browser(), f"/inbox/webhooks/{webhook.id}"
    receiver.fail(500)
    browser.post(f"{path}/ping")
    deliver()
    assert "HTTP 500" in browser.get(path).text
    browser.post(f"{path}/replay", {"delivery": Delivery.objects.get().id})
    deliver()
    page = browser.post(f"{path}/rotate", follow=True).text
    assert "HTTP 200" in page and Webhook.objects.get().secret in page and webhook.secret not in page


@pytest.mark.promise(10)
def test_the_address_is_kept_only_sealed_and_survives_an_agents_change(owner, webhook, manager):
    action = manager.call("webhooks_update", webhookId=webhook.id, events="run")
    owner.edit(action, name="Renamed")
    done = owner.carry_out(action)
    assert (done.status, Webhook.objects.get(name="Renamed").url) == ("succeeded", webhook.url)
    assert "key-in-path" not in str([list(Webhook.objects.values()), list(done.revisions.values())])
