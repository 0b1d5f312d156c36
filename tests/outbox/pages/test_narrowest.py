"""“Always allow actions like this” names all that a rule can name, for every kind."""

import pytest

from ironbrain.catalog.registry import OPERATIONS
from outbox import policy, rules
from outbox.kinds import KINDS
from outbox.models import Rule
from tests.catalog.test_access import agent_for, arguments_for, examples_of
from tests.outbox.integrations.calendars.conftest import make_site, work
from tests.outbox.pages.reading import parsed, texts
from tests.outbox.pages.test_rules import ASKS, NEW, RULES, RUNS, preview, save

__all__ = ["make_site", "work"]

NAMED = {
    **dict.fromkeys(
        ["send_email", "reply_email", "forward_email", "send_draft", "respond_invitation"], ("recipients",)
    ),
    **dict.fromkeys(["move_email", "archive_email", "trash_email"], ("folder",)),
    **dict.fromkeys(["add_appointment", "update_appointment", "delete_appointment"], ("target", "no_recipients")),
    **{f"iserv_messenger_{name}": ("target",) for name in ("send_message", "delete_message", "leave_room")},
    "iserv_calendar_delete_event": ("target",),
    "iserv_notifications_read_all": (),
    "save_draft": ("recipients",),
    "flag_email": (),
    "mcp_tool": ("tool",),
}
LUNCH = {"summary": "Lunch", "start": "2031-03-02T12:00"}


@pytest.fixture(params=sorted(k.name for k in KINDS.values() if k.route and k.account_kind and not k.always_asks))
def kind(request):
    return KINDS[request.param]


@pytest.fixture
def operation(kind):
    return OPERATIONS[kind.tool_name]


def test_each_kind_proposes_a_rule_that_names_where_it_acts(request, owner, kind, operation):
    _, values = examples_of(operation).furnish(request, owner, "quokka")
    agent = agent_for(owner, operation, "mcp")
    arguments = arguments_for(operation, values(agent) if callable(values) else values)
    arguments.pop("replacesEmailId", None)  # Replacing a person's draft always asks.
    action = owner.action(agent.call(operation.name, **arguments))
    proposed = rules.narrowest_rule(owner.caller, action)
    assert set(proposed.conditions) == {"kind", "agent", "account", *NAMED[kind.name]}
    save(owner, f"{RULES}/like/{action.id}")
    deciding = policy.setting_of(action, action.current_revision())
    assert (deciding.mode, deciding.rule.conditions) == ("AllowAlways", proposed.conditions)


def test_a_rule_from_a_private_appointment_covers_no_other_calendar_and_no_guests(owner, caldav, request):
    caldav.add_calendar("Family")
    agent, _ = owner.agent(), request.getfixturevalue("work")
    ours, other = (each["id"] for each in agent.call("list_calendars")["items"])
    owner.set_mode("send_email", "AllowAlways")
    save(owner, f"{RULES}/like/{agent.call('enqueue_add_appointment', calendarId=ours, **LUNCH)['id']}")
    cases = [{"calendarId": ours}, {"calendarId": other}, {"calendarId": ours, "attendees": ["kim@example.org"]}]
    later = [owner.action(agent.call("enqueue_add_appointment", **LUNCH | case)) for case in cases]
    assert [(each.status, each.ruling["level"]) for each in later] == [(RUNS, "owner"), *[(ASKS, "default")] * 2]


def test_a_calendar_can_be_closed_to_every_kind_and_is_offered_to_no_colleague(owner, teammate, work):
    agent = owner.agent()
    added = owner.carry_out(agent.call("enqueue_add_appointment", **LUNCH))
    target = added.current_revision().facts["target"]
    assert not parsed(teammate.browser().get(NEW)).css("[name=target]")
    assert (
        "never happens there"
        in texts(preview(owner, kind="iserv_messenger_leave_room", target=target), ".errorlist")[0]
    )
    save(owner, mode="Deny", target=target)
    assert Rule.objects.get().target_name == "Work"
    assert agent.refused("enqueue_add_appointment", **LUNCH)["code"] == "denied_by_policy"


def test_a_rule_from_a_draft_to_nobody_covers_no_draft_to_somebody(owner, desk):
    save(owner, f"{RULES}/like/{desk.propose('save_draft', subject='Idea')['id']}")
    later = [desk.propose("save_draft", subject="Notes", to=to) for to in ([], ["anna@example.org"])]
    assert [draft["status"] for draft in later] == [RUNS, ASKS]
