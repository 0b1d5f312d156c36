"""Five people share info@: its owner Ada, the approvers Ben and Cleo, the user Dev and the viewer Eve."""

from types import SimpleNamespace

import pytest
from django.utils import timezone

from ironbrain.accounts.models import ConnectedAccount, Membership
from ironbrain.accounts.providers.models import Grant
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.models import MailAccount
from outbox.models import Action, Rule
from tests.cast import join, work
from tests.ironbrain.accounts.visitors import account_of
from tests.outbox.examples import MAIL, sending_account


@pytest.fixture
def team(organization, owner, smtp):
    people = {name: join(organization, f"{name}@example.test", "member") for name in ("ada", "ben", "cleo", "dev")}
    people["eve"] = join(organization, "eve@example.test", "viewer")
    info = sending_account(people["ada"], smtp, "info@example.test")
    for name, level in {"eve": "approver", "dev": "user", "ben": "approver", "cleo": "approver"}.items():
        share = {"member": people[name].membership.id, "level": level}
        people["ada"].browser().post(f"/connections/{info.id}/shares", share)
    agent = people["dev"].agent()
    return SimpleNamespace(
        **people, people=people, info=info, propose=lambda **changes: agent.call("enqueue_send_email", **MAIL | changes)
    )


def remove(admin, member):
    admin.browser().post(f"/settings/members/{member.membership.id}/remove")


def told(phones):
    names = {name for name, phone in phones.items() if phone.shown}
    for phone in phones.values():
        phone.shown.clear()
    return names


def test_approvers_are_told_one_decides_and_the_others_see_who(team, owner, phone_of, relay, after, smtp):
    phones = {name: phone_of(member) for name, member in (team.people | {"robin": owner}).items()}
    action = team.propose()
    after(1)
    assert told(phones) == {"ada", "ben", "cleo"}
    assert [phones[name].browser.get(action["reviewUrl"]).status_code for name in ("dev", "robin")] == [404, 404]
    team.ben.confirm(action)
    with pytest.raises(Refusal):
        team.cleo.confirm(action)
    work()
    assert [delivery.sender for delivery in smtp.deliveries] == ["info@example.test"]
    assert all("Ben" in phones[name].browser.get(action["reviewUrl"]).text for name in ("ada", "cleo"))
    after(600)
    assert told(phones) == set() and relay.deliveries == []


def test_two_approvers_are_two_people_and_only_those_missing_are_reminded(team, phone_of, relay, after, smtp):
    Rule.objects.create(organization=team.ada.organization, kind="send_email", mode="Ask", approvers=2)
    phones = {name: phone_of(member) for name, member in team.people.items()}
    action = team.propose()
    after(3)
    told(phones)
    team.ben.confirm(action)
    with pytest.raises(Refusal, match="second person"):
        team.ben.confirm(action)
    work()
    after(31)
    assert told(phones) == {"ada", "cleo"} and smtp.deliveries == []
    assert sorted(each.recipients[0] for each in relay.deliveries) == ["ada@example.test", "cleo@example.test"]
    assert team.cleo.carry_out(action).status == "succeeded"


def test_it_passes_to_an_approver_with_what_waits_when_its_owner_is_removed(team, owner, phone_of, after, smtp):
    private, action = account_of(team.ada, "ada@home.test"), team.propose()
    page = owner.browser().get(f"/settings/members/{team.ada.membership.id}").text
    assert "info@example.test passes to Ben." in page and f"{private} is disconnected." in page
    after(1)
    phone = phone_of(team.ben)
    remove(owner, team.ada)
    after(1)
    assert [each["title"] for each in phone.shown] == ["1 shared account has passed to you"]
    assert [(each.id, each.owner) for each in ConnectedAccount.objects.all()] == [(team.info.id, team.ben.person)]
    assert team.ben.carry_out(action).status == "succeeded"
    assert team.cleo.carry_out(team.propose(subject="After")).status == "succeeded"
    assert len(smtp.deliveries) == 2
    Membership.objects.create(person=team.ada.person, organization=owner.organization)
    assert team.ada.browser().get(action["reviewUrl"]).status_code == 404


def test_rules_that_ask_or_deny_pass_on_and_those_that_allow_do_not(team, smtp):
    by_ada = {"organization": team.ada.organization, "owner": team.ada.person, "kind": "send_email"}
    Rule.objects.create(**by_ada, account=team.info, mode="AllowAlways")
    Rule.objects.create(**by_ada, recipients=["@rival.test"], mode="Deny")
    team.ada.browser().post(f"/settings/profile/leave/{team.ada.organization.id}")
    assert ConnectedAccount.objects.get().owner == team.ben.person
    assert team.propose()["status"] == "pending_freigabe"
    refusal = team.dev.agent().refused("enqueue_send_email", **MAIL | {"to": "kim@rival.test"})
    assert refusal["code"] == "denied_by_policy"


def test_a_user_inherits_it_last_and_never_by_removing_its_owner(team, owner):
    team.info.shares.filter(level="approver").delete()
    owner.given(team.info)
    remove(owner, team.ada)
    assert ConnectedAccount.objects.get().owner == team.dev.person
    remove(owner, team.dev)
    assert not ConnectedAccount.objects.exists()


def test_the_owner_hands_it_over_with_its_consent_and_stays_an_approver(team):
    tokens = {"sealed_refresh_token": seal("refresh"), "expires_at": timezone.now()}
    action = team.propose()
    MailAccount.objects.update(oauth=Grant.objects.create(owner=team.ada.person, provider="google", **tokens))

    def hand_over(giver, taker):
        return giver.browser().post(f"/connections/{team.info.id}/shares/{taker.membership.id}/hand-over", follow=True)

    assert hand_over(team.ben, team.ben).status_code == 404
    assert "role that may connect" in hand_over(team.ada, team.eve).text
    assert "Cleo owns it now" in hand_over(team.ada, team.cleo).text
    grant = Grant.objects.get()
    assert (grant, grant.owner) == (MailAccount.objects.get().oauth, team.cleo.person)
    assert unseal(grant.sealed_refresh_token) == "refresh"
    team.ada.reject(action)
    assert Action.objects.get().owner == team.cleo.person


def test_the_sidebar_switches_organization(team, outsider):
    Membership.objects.create(person=team.ada.person, organization=outsider.organization)
    browser, switch = team.ada.browser(), f"/settings/profile/work-in/{outsider.organization.id}"
    page = browser.get("/connections").text
    assert "info@example.test" in page and switch in page
    browser.post(switch)
    assert "info@example.test" not in browser.get("/connections").text
    assert team.ben.browser().post(switch).status_code == 404
