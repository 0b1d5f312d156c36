import pytest

from ironbrain.accounts.models import ConnectedAccount, Membership, Share
from ironbrain.events.models import Event
from tests.cast import join
from tests.ironbrain.accounts.visitors import account_of


def manage(manager, member, route="", **data):
    return manager.browser().post(f"/settings/members/{member.membership.id}{route}", data, follow=True)


def role_of(member):
    return Membership.objects.filter(id=member.membership.id).values_list("role", flat=True).first()


def test_an_owner_changes_a_role_and_it_is_logged(owner, teammate):
    manage(owner, teammate, role="admin")
    assert role_of(teammate) == "admin"
    assert Event.objects.get(type="member.role_changed").person == owner.person


@pytest.mark.parametrize("route", ["", "/remove", "/reset-link"])
def test_nobody_manages_above_their_rank_or_elsewhere(organization, owner, teammate, outsider, route):
    admin = join(organization, "alex@example.test", "admin")
    assert manage(teammate, admin, route, role="viewer").status_code == 403
    assert manage(admin, owner, route, role="viewer").status_code == 403
    assert manage(outsider, teammate, route, role="viewer").status_code == 404
    assert [role_of(each) for each in (owner, admin, teammate)] == ["owner", "admin", "member"]
    assert manage(admin, teammate, route, role="viewer").status_code == 200


def test_an_admin_cannot_become_an_owner(organization, owner):
    admin = join(organization, "alex@example.test", "admin")
    manage(admin, admin, role="owner")
    assert role_of(admin) == "admin"


@pytest.mark.parametrize("route", ["", "/remove"])
def test_the_last_owner_stays(owner, teammate, route):
    assert "needs an owner" in manage(owner, owner, route, role="member").text
    manage(owner, teammate, role="owner")
    manage(owner, owner, route, role="member")
    assert role_of(owner) != "owner"


def test_a_removed_member_loses_accounts_shares_and_agents_for_good(owner, teammate):
    kept = account_of(owner)
    teammate.given(kept)
    account_of(teammate)
    agent = teammate.agent()
    manage(owner, teammate, "/remove")
    Membership.objects.create(person=teammate.person, organization=owner.organization)
    assert list(ConnectedAccount.objects.all()) == [kept]
    assert not Share.objects.exists()
    assert agent.http.get("/api/capabilities").status_code == 401


def test_only_admins_rename_the_organization(owner, teammate):
    assert teammate.browser().post("/settings/organization", {"name": "Mine"}).status_code == 403
    owner.browser().post("/settings/organization", {"name": " South  Wind "})
    assert owner.caller.organization.name == "South Wind"
