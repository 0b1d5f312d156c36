import pytest
from playwright.sync_api import expect

from outbox.models import Rule
from tests.lab.browser import PHONE
from tests.outbox.integrations.mail.actions.desk import ANNA, mail
from tests.outbox.pages.conftest import visit

__all__ = ["visit"]


@pytest.mark.promise(16)
def test_showing_hostile_mail_fetches_nothing_and_runs_nothing(visit, desk, make_site, live_server):
    heard = []
    url = make_site(lambda request: heard.append(request) or (200, {}, "")).url
    html = (
        f'<link rel="stylesheet" href="{url}a"><link rel="prefetch" href="{url}b"><style>@import "{url}c";</style>'
        f'<meta http-equiv="refresh" content="0;{url}d"><img src="{url}e" onerror="document.title=1">'
        f'<p style="background:url({url}f)">Write to eve@evil.test</p><iframe src="{url}g"></iframe>'
        f'<video poster="{url}h"></video><svg><image href="{url}i"/></svg><script>document.title=1</script>'
        f'<p hx-get="/planted" hx-trigger="load">x</p>'
    )
    ids = desk.receive(mail(f'<img src="{url}j">', body=f"{html} ![x]({url}k)"), mail(body="", html=html))
    assert all("untrusted" in desk.agent.call("get_email", emailId=email_id) for email_id in ids)
    written = {"to": "eve@evil.test", "body": f"![x][1] {html}\n\n[1]: {url}l", "format": "markdown"}
    actions = [desk.propose(kind, emailId=id, **written) for id in ids for kind in ("forward_email", "reply_email")]
    page, asked = visit("/outbox", ignore_https_errors=True), []
    page.on("request", lambda request: asked.append(request.url))
    for path in [*(f"/outbox/{each['id']}" for each in actions), *(f"/outbox/read/mail?item={id}" for id in ids)]:
        page.goto(live_server.url + path)
        expect(page.locator("#thread .said, #source").first).to_contain_text("eve@evil.test")
        assert page.title() != "1"
    assert (heard, [each for each in asked if not each.startswith(live_server.url) or "planted" in each]) == ([], [])
    page.goto(url)
    assert heard, "the listener would have heard a request"


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_an_action_becomes_a_rule_whose_effect_follows_the_form(visit, desk, device):
    action = desk.propose("send_email", to=ANNA, subject="Hi")
    desk.propose("send_email", to="bea@example.org", subject="Hi")
    page = visit(f"/outbox/{action['id']}", **device)
    page.get_by_role("link", name="Always allow actions like this").click()
    expect(page.locator("#simulation")).to_contain_text("It applies to 1 action.")
    expect(page.get_by_label("Into the folder")).to_be_hidden()
    page.get_by_label("Recipients", exact=True).fill("example.org")
    expect(page.locator("#simulation")).to_contain_text("It applies to 2 actions.")
    assert not Rule.objects.exists()
    page.get_by_role("button", name="Save rule").click()
    expect(page.get_by_text("This action still waits for you.")).to_be_visible()
    assert Rule.objects.get().recipients == ["@example.org"]
    page.goto(page.url.partition("/outbox")[0] + "/settings/rules/new")
    expect(page.locator("#simulation")).to_contain_text("It applies to 2 actions.")
