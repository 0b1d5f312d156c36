import pytest

from ironbrain.accounts.models import Membership
from outbox.models import Rule
from tests.outbox.integrations.mail.actions.desk import _filled_in as filled_in
from tests.outbox.pages.reading import parsed


def rules_form(member):
    return filled_in(parsed(member.browser().get("/settings/rules")).css_first("main form"))


def stored_rules():
    return set(Rule.objects.values_list("kind", "mode", "threshold"))


def test_a_saved_mode_and_threshold_decide(owner, propose):
    changed = {"send_email-mode": "AllowAuto", "send_email-percent": "95"}
    owner.browser().post("/settings/rules", rules_form(owner) | changed)
    assert stored_rules() == {("send_email", "AllowAuto", 0.95)}
    assert propose(confidence=0.94)["status"] == "pending_freigabe"
    assert propose(subject="Dinner", confidence=0.95)["status"] == "approved"


def test_a_page_left_open_does_not_loosen_what_was_tightened_since(owner):
    form = rules_form(owner)
    owner.set_mode("read_mail", "Deny")
    owner.browser().post("/settings/rules", form | {"send_email-mode": "Deny"})
    assert stored_rules() == {("read_mail", "Deny", 0.8), ("send_email", "Deny", 0.8)}


@pytest.mark.parametrize("wrong", [{"save_draft-percent": "101"}, {"save_draft-mode": "Sometimes"}])
def test_one_bad_value_saves_nothing(owner, wrong):
    response = owner.browser().post("/settings/rules", rules_form(owner) | {"send_email-mode": "Deny"} | wrong)
    assert parsed(response).css_first(".errorlist")
    assert stored_rules() == set()


def test_a_viewer_sets_no_rule(teammate):
    form = rules_form(teammate) | {"send_email-mode": "AllowAlways"}
    Membership.objects.update(role="viewer")
    assert teammate.browser().post("/settings/rules", form).status_code == 403


def test_only_an_admin_lets_agents_confirm(owner, teammate):
    assert teammate.browser().post("/settings/rules/mcp-confirm", {"allow": "true"}).status_code == 403
    assert not owner.caller.organization.allow_mcp_confirm
    for typed, allowed in (("true", True), ("false", False)):
        owner.browser().post("/settings/rules/mcp-confirm", {"allow": typed})
        assert owner.caller.organization.allow_mcp_confirm is allowed
