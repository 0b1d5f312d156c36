import pytest

from ironbrain.accounts.models import ConnectedAccount, Share
from tests.ironbrain.accounts.visitors import account_of


@pytest.fixture
def account(owner):
    return account_of(owner)


def share(by, account, member, level="user"):
    return by.browser().post(f"/connections/{account.id}/shares", {"member": member.membership.id, "level": level})


def test_an_account_is_private_until_shared_and_again_after(owner, teammate, account):
    assert account.name not in teammate.browser().get("/connections").text
    share(owner, account, teammate)
    share(owner, account, teammate, "approver")
    assert Share.objects.get().level == "approver"
    assert "Shared with you by Robin" in teammate.browser().get("/connections").text
    owner.browser().post(f"/connections/{account.id}/shares/{teammate.membership.id}/remove")
    assert teammate.caller.accounts == []


def test_an_account_is_not_shared_outside_its_organization(owner, outsider, account):
    share(owner, account, outsider)
    assert not Share.objects.exists()


def test_not_even_the_organizations_owner_shares_or_removes_a_members_account(owner, teammate):
    account = account_of(teammate)
    owner.given(account)
    assert share(owner, account, owner, "approver").status_code == 404
    assert owner.browser().post(f"/connections/{account.id}/remove").status_code == 404
    assert Share.objects.get().level == "user"
    teammate.browser().post(f"/connections/{account.id}/remove")
    assert not ConnectedAccount.objects.exists()


def test_the_list_names_a_failing_login(owner, account):
    ConnectedAccount.objects.update(problem="The server refused the <password>.")
    assert "The server refused the &lt;password&gt;." in owner.browser().get("/connections").text
