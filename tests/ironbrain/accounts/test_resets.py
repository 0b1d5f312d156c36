from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from ironbrain.accounts import resets
from ironbrain.accounts.models import ConnectedAccount, Membership, Person
from outbox.models import Action
from tests.ironbrain.accounts.visitors import NEW_PASSWORD, PASSWORDS, account_of, link_in, sign_in
from tests.lab.environment import PASSWORD


def ask_admin(admin, member):
    return admin.browser().post(f"/settings/members/{member.membership.id}/reset-link")


def test_the_operators_link_works_once_and_keeps_everything(teammate, client):
    account, old_browser = account_of(teammate), teammate.browser()
    link = call_command("resetlink", "Sam@example.test")
    client.post(link, PASSWORDS)
    assert account.name in client.get("/connections").text
    assert sign_in("sam@example.test", NEW_PASSWORD)
    assert not sign_in("sam@example.test", PASSWORD)
    assert old_browser.get("/outbox").status_code == 302
    assert Client().get(link).status_code == 404


def test_the_command_names_an_unknown_address(db):
    with pytest.raises(CommandError, match=r"nobody@example\.test"):
        call_command("resetlink", "nobody@example.test")


def test_a_link_expires_and_fits_one_person(owner, teammate, client, monkeypatch):
    link = resets.link_from_operator(teammate.person)
    assert client.get(link.replace(str(teammate.person.id), str(owner.person.id))).status_code == 404
    assert client.get(link).status_code == 200
    monkeypatch.setattr(resets, "LIFETIME", timedelta(seconds=-1))
    assert client.get(link).status_code == 404


def test_an_admin_who_uses_their_own_link_finds_no_mail(owner, teammate, client):
    account, agent = account_of(teammate, "sam@private.test"), teammate.agent()
    fields = {"organization": teammate.organization, "owner": teammate.person, "expires_at": timezone.now()}
    past = Action.objects.create(kind="read_mail", title="My diagnosis", status="succeeded", account=account, **fields)
    teammate.given(account_of(owner), "approver")
    link = link_in(ask_admin(owner, teammate))
    assert "start afresh" in client.get(link).text
    assert ConnectedAccount.objects.filter(id=account.id).exists()

    client.post(link, PASSWORDS)

    assert ".test</strong>" not in client.get("/connections").text
    assert "My diagnosis" not in client.get("/outbox").text
    assert client.get(f"/outbox/{past.id}").status_code == 404
    assert agent.http.get("/api/capabilities").status_code == 401
    assert Membership.objects.get(person__email="sam@example.test").role == "member"
    assert sign_in("sam@example.test", NEW_PASSWORD)


BEYOND_REACH = {
    "joins another organization": lambda member, outsider: Membership.objects.create(
        person=member.person, organization=outsider.organization
    ),
    "becomes staff": lambda member, outsider: Person.objects.filter(id=member.person.id).update(is_staff=True),
}


@pytest.mark.parametrize("change", BEYOND_REACH)
def test_an_admins_link_opens_nothing_beyond_their_organization(owner, teammate, outsider, client, change):
    link = link_in(ask_admin(owner, teammate))
    BEYOND_REACH[change](teammate, outsider)
    assert client.post(link, PASSWORDS).status_code == 404
    assert ask_admin(owner, teammate).status_code == 409


def test_an_admins_link_dies_with_their_rank(owner, teammate, client):
    link = link_in(ask_admin(owner, teammate))
    Membership.objects.update(role="member")
    assert client.post(link, PASSWORDS).status_code == 404
