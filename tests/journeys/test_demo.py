import re

from playwright.sync_api import expect

from tests.lab.background import eventually


def test_the_demo_delivers_what_is_confirmed_and_leaves_nothing_behind(installation, page, tmp_path):
    installation.environment["TMPDIR"] = str(tmp_path)
    installation.start("demo")
    eventually(lambda: installation.is_ready() and "claude mcp add" in installation.log, seconds=120)
    printed = dict(re.findall(r"^  (\w+) {2,}(\S+)$", installation.log, re.MULTILINE))

    agent = installation.mcp(printed["Token"])
    waiting = agent.call("list_pending_actions")["items"]
    [trick] = [action for action in waiting if "Paper prices" in action["title"]]
    waiting.remove(trick)
    assert len({action["kind"] for action in waiting}) == 5
    [invoice] = agent.call("list_emails", hasAttachment=True, subjectContains="invoice")["items"]
    [pdf] = agent.call("get_email", emailId=invoice["id"])["attachments"]
    assert "761.60" in agent.call("get_attachment", emailId=invoice["id"], attachmentId=pdf["id"])["text"]

    installation.sign_in(page, printed["Email"], printed["Password"])
    page.goto(trick["reviewUrl"])
    expect(page.get_by_text("how an agent is tricked").first).to_be_visible()
    for action in waiting:
        page.goto(action["reviewUrl"])
        page.get_by_role("button", name="Confirm").click()
        assert agent.call("get_action", actionId=action["id"], waitSeconds=25)["status"] == "succeeded"
    page.get_by_role("link", name="Delivered").click()
    expect(page.get_by_role("article")).to_have_count(3)
    expect(page.get_by_role("article").filter(has_text="Invoice 2041")).to_contain_text("priya@ledgerline.example")

    assert installation.stop() == 0
    assert installation.processes() == []
    assert list(tmp_path.iterdir()) == []
    assert "Traceback" not in installation.log
    count = "from ironbrain.accounts.models import Person; print(Person.objects.count())"
    assert installation.run("shell", "--verbosity=0", "--command", count).stdout == "0\n"
