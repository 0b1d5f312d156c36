import pytest

from ironbrain.accounts.models import Membership
from ironbrain.catalog.errors import Refusal
from outbox import decisions, policy
from outbox.models import Action, Rule
from tests.cast import at_once, pass_time, work
from tests.outbox.examples import MAIL

RUNS, ASKS, DENIED = "approved", "pending_freigabe", "denied_by_policy"


@pytest.fixture
def rule(owner):
    def make(mode, *, floor=False, kind="send_email", **fields):
        person = None if floor else owner.person
        return Rule.objects.create(organization=owner.organization, owner=person, kind=kind, mode=mode, **fields)

    return make


@pytest.fixture
def verdict(propose, monkeypatch):
    """How policy alone answers a proposal that is new each time."""
    monkeypatch.setattr(type(policy.KINDS["send_email"]), "warnings", lambda *_: [])

    def verdict(agent=None, **changes):
        arguments = MAIL | {"subject": f"Number {Action.objects.count()}"} | changes
        answer = (agent or propose.agent).attempt("enqueue_send_email", **arguments)
        return answer.get("status") or answer["error"]["code"]

    return verdict


@pytest.mark.parametrize(
    ("mode", "confidence", "expected"),
    [
        (None, 1, ASKS),
        ("Ask", 1, ASKS),
        ("AllowAlways", None, RUNS),
        ("AllowAuto", 0.9, RUNS),
        ("AllowAuto", 0.89, ASKS),
        ("AllowAuto", None, ASKS),
        ("Deny", 1, DENIED),
    ],
)
def test_the_four_modes(owner, propose, verdict, smtp, mode, confidence, expected):
    if mode:
        owner.set_mode("send_email", mode, 0.9)
    assert verdict(confidence=confidence) == expected
    work()
    assert (len(smtp.deliveries), Action.objects.count()) == (int(expected == RUNS), int(expected != DENIED))
    (listed,) = [a for a in propose.agent.call("list_available_actions")["actions"] if a["kind"] == "send_email"]
    assert (listed["hitlMode"], listed["available"]) == (mode or "Ask", mode != "Deny")


@pytest.mark.promise(13)
def test_by_default_only_reading_and_drafting_need_no_person():
    loose = {kind.name for kind in policy.KINDS.values() if kind.default_mode != "Ask" and not kind.is_read}
    assert loose <= {"save_draft"}


def test_the_rules_are_the_account_owners_whoever_proposes(owner, teammate, sender, verdict):
    teammate.given(sender)
    teammate.set_mode("send_email", "AllowAlways")
    assert verdict(teammate.agent()) == ASKS
    owner.set_mode("send_email", "AllowAlways")
    assert verdict(teammate.agent()) == RUNS


def test_a_rule_that_loosens_must_cover_every_recipient(rule, verdict):
    rule("AllowAlways", recipients=["@example.org", "lee@other.test"])
    assert verdict(to=["Kim@Example.ORG", "lee@other.test"]) == RUNS
    assert verdict(bcc="eve@other.test") == ASKS
    assert verdict(to="kim@example.org.evil.test") == verdict(to="kim@notexample.org") == ASKS


def test_a_rule_that_tightens_needs_one_recipient(rule, verdict):
    rule("AllowAlways")
    rule("Ask", recipients=["boss@example.org"])
    assert (verdict(), verdict(cc="boss@example.org")) == (RUNS, ASKS)


def test_a_narrower_rule_overrides_a_wider_one_and_else_the_stricter_wins(owner, propose, rule, verdict):
    rule("Ask")
    rule("AllowAlways", agent=propose.agent.row, recipients=["@example.org"])
    rule("Ask", recipients=["boss@example.org"])
    assert (verdict(), verdict(owner.agent()), verdict(to="boss@example.org")) == (RUNS, ASKS, ASKS)


def test_an_exception_for_one_recipient_does_not_cover_another(rule, verdict):
    rule("Ask", recipients=["@example.org"])
    rule("AllowAlways", recipients=["kim@example.org"])
    assert (verdict(), verdict(cc="lee@example.org")) == (RUNS, ASKS)


def test_adding_a_colleague_does_not_shake_off_the_second_approver(rule, verdict):
    rule("Ask", floor=True, approvers=2)
    rule("Ask", floor=True, recipients=["@example.org"])
    assert verdict() == verdict(bcc="eve@other.test") == ASKS
    assert list(Action.objects.order_by("created_at").values_list("approvers", flat=True)) == [1, 2]


@pytest.mark.parametrize("floor", [False, True])
def test_adding_a_recipient_does_not_shake_off_a_cap_or_a_threshold(rule, verdict, floor):
    rule("AllowAlways")
    rule("AllowAuto", floor=floor, recipients=["boss@example.org"], threshold=0.9, daily_cap=1)
    assert [verdict(cc="boss@example.org", confidence=claimed) for claimed in (0.5, 1, 1)] == [ASKS, RUNS, ASKS]


def test_a_subaddress_is_refused_with_its_address_but_not_allowed_with_it(rule, verdict):
    rule("Deny", recipients=["boss@example.org"])
    rule("AllowAlways", recipients=["kim@example.org"])
    assert (verdict(to="boss+x@example.org"), verdict(to="kim+x@example.org")) == (DENIED, ASKS)


def test_deny_wins_over_a_narrower_rule(propose, rule, verdict):
    rule("Deny", kind="")
    rule("AllowAlways", agent=propose.agent.row)
    assert verdict() == DENIED


def test_the_organizations_floor_tightens_and_never_loosens(rule, verdict):
    floor = rule("AllowAlways", floor=True)
    assert verdict() == ASKS
    rule("AllowAlways")
    assert verdict() == RUNS
    Rule.objects.filter(id=floor.id).update(mode="Ask")
    assert verdict() == ASKS
    assert Action.objects.latest("created_at").ruling["level"] == "organization"


def test_a_daily_cap_turns_further_actions_into_questions(rule, verdict):
    rule("AllowAlways", daily_cap=2)
    assert [verdict() for _ in range(3)] == [RUNS, RUNS, ASKS]


def test_confidence_alone_is_capped_too(rule, verdict, monkeypatch):
    monkeypatch.setattr(policy, "AUTOMATIC_PER_DAY", 1)
    rule("AllowAuto")
    assert [verdict(confidence=1) for _ in range(2)] == [RUNS, ASKS]


def test_a_repeated_send_is_never_automatic(rule, verdict):
    rule("AllowAlways")
    assert [verdict(subject="Same") for _ in range(2)] == [RUNS, ASKS]


def test_tightening_a_rule_holds_what_it_had_allowed(owner, verdict, smtp):
    owner.set_mode("send_email", "AllowAlways")
    verdict()
    owner.set_mode("send_email", "Ask")
    work()
    action = Action.objects.get()
    assert (action.status, action.revision, smtp.deliveries) == (ASKS, 2, [])
    assert owner.carry_out(action).status == "succeeded"


def test_an_edit_cannot_get_around_a_denial(owner, propose, rule):
    rule("Deny", floor=True, recipients=["@rival.test"])
    action = propose()
    owner.edit(action, to="kim@rival.test")
    with pytest.raises(Refusal, match="rule does not allow"):
        owner.confirm(action)


@pytest.fixture
def two_approvers(rule, teammate, sender):
    teammate.given(sender, "approver")
    rule("Ask", floor=True, approvers=2)
    rule("AllowAlways")


def test_two_approvers_are_two_people_on_one_revision(owner, teammate, propose, smtp, two_approvers):
    action = propose()
    assert owner.carry_out(action).status == ASKS
    with pytest.raises(Refusal, match="second person"):
        owner.confirm(action)
    teammate.edit(action, subject="Friday")
    assert teammate.carry_out(action).status == ASKS
    assert owner.carry_out(action).status == "succeeded"
    assert len(smtp.deliveries) == 1


def test_two_approvers_who_confirm_at_once_both_count(transactional_db, owner, teammate, propose, two_approvers):
    action = propose()
    at_once(lambda: owner.confirm(action), lambda: teammate.confirm(action))
    assert owner.action(action).status == RUNS


def test_a_send_can_be_taken_back_during_the_approvers_delay(owner, propose, smtp):
    Membership.objects.update(take_back_seconds=30)
    kept, regretted = owner.carry_out(propose()), owner.carry_out(propose(subject="Oops"))
    decisions.cancel(owner.caller, regretted)
    assert (kept.status, smtp.deliveries) == (RUNS, [])
    pass_time(seconds=31)
    work()
    assert [delivery.message["Subject"] for delivery in smtp.deliveries] == [MAIL["subject"]]
