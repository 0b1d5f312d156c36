from ironbrain.accounts.models import Membership
from outbox.integrations.inboxes.models import BuiltInAgent, Email, Inbox, Run
from outbox.integrations.webhooks.models import Webhook
from outbox.models import Action
from tests.outbox.integrations.inboxes.office import FAMILIES, connect, look, run_agents
from tests.outbox.integrations.inboxes.servers import reply
from tests.outbox.integrations.mail.index.mailbox import mail

HOSTILE = "<script>alert(1)</script>"


def submit(browser, path, **typed):
    shown = {field.name: field.value() for field in browser.get(path).context["form"] if field.value() is not None}
    return browser.post(path, shown | typed, follow=True)


def test_a_person_sets_it_all_up_at_once_and_only_they_see_it(owner, teammate, imap, smtp, model, stack):
    connect(owner, imap, smtp, stack)
    browser, model.steps = owner.browser(), [reply(HOSTILE)]
    for family in FAMILIES:
        assert browser.get(f"/inbox/{family}").status_code == 200
    submit(browser, "/inbox/inboxes/new", name=HOSTILE)
    typed = {"model": "m", "base_url": model.url, "secret": "sk-marker", "scopes": ["mail:write"]}
    submit(browser, "/inbox/agents/new?starter=draft_replies", **typed)
    submit(browser, "/inbox/webhooks/new", url="https://hooks.example.test/in")
    assert not Action.objects.exists()
    imap.append(mail(HOSTILE, HOSTILE))
    look()
    run_agents()

    models = {"inboxes": Inbox, "emails": Email, "agents": BuiltInAgent, "runs": Run, "webhooks": Webhook}
    details = [f"/inbox/{family}/{model.objects.get().id}" for family, model in models.items()]
    further = [f"{details[2]}/edit", f"{details[2]}/trial", f"{details[1]}/download"]
    for path in [*(f"/inbox/{family}" for family in FAMILIES), *details, *further[:2]]:
        page = browser.get(path)
        assert page.status_code == 200 and HOSTILE not in page.text and "sk-marker" not in page.text, path
    assert browser.get(further[2]).content == imap.raw()[0]
    other = teammate.browser()
    assert {other.get(path).status_code for path in details + further} == {404}
    assert "alert(1)" not in "".join(other.get(f"/inbox/{family}").text for family in FAMILIES)


def test_a_mistake_is_named_and_what_was_typed_stays(office):
    page = submit(office.owner.browser(), f"/inbox/inboxes/{office.inbox.id}/edit", senders="anna", name="Typed")
    assert "“anna” is neither an email address nor a domain" in page.text and 'value="Typed"' in page.text
    assert Inbox.objects.get().name == "Support"


def test_the_buttons_work_except_for_a_viewer(office):
    email, browser = office.arrive(Auto_Submitted="auto-replied"), office.owner.browser()
    posts = {
        f"/inbox/emails/{email.id}/reprocess": {},
        f"/inbox/agents/{office.agent.id}/trial": {"email": email.id},
        f"/inbox/emails/{email.id}/delete": {},
        f"/inbox/agents/{office.agent.id}/delete": {},
    }
    Membership.objects.update(role="viewer")
    assert {browser.post(path, data).status_code for path, data in posts.items()} == {403}
    Membership.objects.update(role="owner")
    assert {browser.post(path, data, follow=True).status_code for path, data in posts.items()} == {200}
    assert sorted(Run.objects.values_list("is_trial", flat=True)) == [False, True]
    assert Email.objects.get().deleted and not BuiltInAgent.objects.exists()
