import pytest
from django.test import Client
from django.utils import timezone

from ironbrain.accounts.invitations import first_owner_link
from ironbrain.accounts.models import Invitation, Membership, Person
from tests.cast import join
from tests.ironbrain.accounts.visitors import NEW_PASSWORD, PASSWORDS, link_in, sign_in
from tests.lab.environment import PASSWORD

NEWCOMER = {"name": "Ada", "time_zone": "Europe/Berlin", **PASSWORDS}


def invite(member, email="ada@example.test", role="member"):
    return member.browser().post("/settings/members", {"email": email, "role": role})


def test_the_first_link_creates_an_owner_who_can_use_the_admin(db, client):
    earlier, link = first_owner_link(), first_owner_link()
    assert client.get(earlier).status_code == 404
    client.post(link, NEWCOMER | {"email": "Ada@Example.test", "organization": "Engines"})
    assert Membership.objects.values_list("person__email", "organization__name", "role").get() == (
        "ada@example.test",
        "Engines",
        "owner",
    )
    assert client.get("/admin/accounts/person/").status_code == 200
    assert Client().get(link).status_code == 404
    assert first_owner_link() is None


def test_the_first_link_dies_once_anyone_has_an_account(organization, client):
    link = first_owner_link()
    join(organization, "robin@example.test", "owner")
    assert client.post(link, NEWCOMER | {"email": "ada@example.test", "organization": "Engines"}).status_code == 404


def test_an_invitation_works_once_for_its_address_and_role(owner, client):
    link = link_in(invite(owner, " Ada@Example.test", "viewer"))
    client.post(link, NEWCOMER | {"email": "other@example.test", "role": "owner"})
    member = Membership.objects.get(person__email="ada@example.test")
    assert (member.organization, member.role, member.person.is_staff) == (owner.organization, "viewer", False)
    assert sign_in("ada@example.test", NEW_PASSWORD)
    assert Client().get(link).status_code == 404


def test_the_link_is_neither_stored_nor_shown_again(owner):
    token = link_in(invite(owner)).rpartition("/")[2]
    assert token not in str(list(Invitation.objects.values())) + owner.browser().get("/settings/members").text


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [({"password": "short", "password_again": "short"}, "too short"), ({"password_again": "other"}, "differ")],
)
def test_a_bad_password_does_not_use_up_the_link(owner, client, typed, complaint):
    link = link_in(invite(owner))
    assert complaint in client.post(link, NEWCOMER | typed).text
    assert client.post(link, NEWCOMER).status_code == 302


ENDINGS = {
    "expired": lambda owner: Invitation.objects.update(expires_at=timezone.now()),
    "withdrawn": lambda owner: owner.browser().post(f"/settings/invitations/{Invitation.objects.get().id}/withdraw"),
    "replaced": invite,
    "its sender demoted": lambda owner: Membership.objects.update(role="member"),
    "its sender deactivated": lambda owner: Person.objects.update(is_active=False),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_invitation_ends(owner, client, ending):
    link = link_in(invite(owner))
    assert client.get(link).status_code == 200
    ENDINGS[ending](owner)
    assert client.post(link, NEWCOMER).status_code == 404


def test_only_admins_invite_and_only_owners_invite_owners(organization, owner, teammate):
    admin = join(organization, "alex@example.test", "admin")
    assert invite(teammate).status_code == 403
    assert "Select a valid choice" in invite(admin, role="owner").text
    assert "already a member" in invite(admin, "SAM@example.test").text
    assert not Invitation.objects.exists()


def test_inviting_someone_from_elsewhere_gives_no_hold_on_their_account(owner, outsider, client):
    link = link_in(invite(owner, outsider.person.email))
    assert client.post(link, NEWCOMER).url.startswith("/accounts/login/")
    assert "This invitation is for" in owner.browser().post(link).text
    assert outsider.person.memberships.count() == 1
    assert sign_in(outsider.person.email, PASSWORD)


def test_someone_from_elsewhere_joins_by_signing_in_and_can_switch_back(owner, outsider):
    browser = outsider.browser()
    browser.post(link_in(invite(owner, outsider.person.email)))
    assert "robin@example.test" in browser.get("/settings/members").text
    browser.post(f"/settings/profile/work-in/{outsider.organization.id}")
    assert "robin@example.test" not in browser.get("/settings/members").text
    assert owner.browser().post(f"/settings/profile/work-in/{outsider.organization.id}").status_code == 404
