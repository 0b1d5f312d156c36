"""The whole way, on a real server."""

import pytest
from standardwebhooks import Webhook

from tests.lab.background import eventually
from tests.outbox.integrations.inboxes.servers import Receiver, reply
from tests.outbox.integrations.mail.index.mailbox import mail


def add(page, address, **fields):
    page.goto(address)
    for name, value in fields.items():
        page.fill(f"[name={name}]", value)
    if "model" in fields:
        page.check("[name=scopes][value='mail:write']")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved.").wait_for()


@pytest.mark.promise(7)
def test_mail_starts_a_run_a_person_confirms_and_a_receiver_verifies(installation, imap, smtp, model, page, stack):
    receiver, stuck = stack.enter_context(Receiver()), stack.enter_context(Receiver())
    stuck.gate.clear()
    model.steps = [reply("Thursday suits me.")]
    installation.adduser()
    installation.addmail(imap.address, imap.password, imap.url, smtp.url)
    installation.start().sign_in(page)
    add(page, f"{installation.url}/inbox/inboxes/new", name="Support")
    add(page, f"{installation.url}/inbox/agents/new?starter=draft_replies", model="m", base_url=model.url)
    add(page, f"{installation.url}/inbox/webhooks/new", url=stuck.url)
    add(page, f"{installation.url}/inbox/webhooks/new", url=receiver.url, events="email\nrun\naction")
    verifier = Webhook(page.locator("pre").text_content())

    imap.append(mail("Quokka meeting", "Does Thursday suit you?", to=imap.address))
    eventually(lambda: "email.processed" in receiver.types, seconds=120)
    assert smtp.deliveries == []
    [proposed] = [request.json for request in receiver.requests if request.json["type"] == "action.proposed"]
    page.goto(f"{installation.url}/outbox/{proposed['data']['subjectId']}")
    page.locator("[formaction$='/confirm'], [action$='/confirm'] button").first.click()
    eventually(lambda: "action.succeeded" in receiver.types, seconds=120)

    [sent] = smtp.deliveries
    assert sent.message["Subject"] == "Re: Quokka meeting"
    assert [verifier.verify(request.body, request.headers)["type"] for request in receiver.requests] == [
        *("email.received", "run.started", "action.proposed", "run.succeeded", "email.processed"),
        *("action.approved", "action.running", "action.succeeded"),
    ]
    assert not any(word in request.body for request in receiver.requests for word in (b"Quokka", b"Thursday", b"@"))
    assert stuck.requests

    assert installation.stop() == 0
    imap.append(mail("While it was down", to=imap.address))
    model.gate.clear()
    installation.start()
    eventually(lambda: receiver.types.count("run.started") == 2, seconds=120)  # A stuck model holds up no webhook.
    model.gate.set()
    eventually(lambda: receiver.types.count("email.processed") == 2, seconds=120)
    assert receiver.types.count("run.started") == 2
