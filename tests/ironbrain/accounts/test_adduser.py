import io

import pytest
from django.core.management import CommandError, call_command

from ironbrain.accounts.models import Membership, Organization, Person
from tests.ironbrain.accounts.visitors import NEW_PASSWORD, sign_in
from tests.lab.environment import PASSWORD


@pytest.fixture
def adduser(db, monkeypatch):
    def run(email, organization, *options, typed=f"{NEW_PASSWORD}\r\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return call_command("adduser", email, "--organization", organization, *options)

    return run


def test_it_migrates_a_new_folder_and_prints_only_the_id(installation):
    printed = installation.run("adduser", "ada@example.test", "--organization=Engines", stdin=NEW_PASSWORD).stdout
    assert len(printed.strip()) == 36


def test_the_first_member_owns_the_organization_and_only_the_first_person_is_staff(adduser):
    adduser(" Ada@Example.test", "Ärzte  Nord", "--role=viewer", "--time-zone=america/new york")
    adduser("bo@example.test", "ärzte nord", "--role=Admin")
    adduser("cy@example.test", "Other")
    rows = Membership.objects.order_by("person__email")
    assert list(rows.values_list("organization__name", "role", "person__is_staff", "person__time_zone")) == [
        ("Ärzte Nord", "owner", True, "America/New_York"),
        ("Ärzte Nord", "admin", False, "UTC"),
        ("Other", "owner", False, "UTC"),
    ]
    assert sign_in("ada@example.test", NEW_PASSWORD)


def test_a_known_person_joins_and_keeps_their_password(adduser, owner, outsider):
    adduser(outsider.person.email, "Northwind")
    assert outsider.person.memberships.count() == 2
    assert sign_in(outsider.person.email, PASSWORD)
    with pytest.raises(CommandError, match="already a member"):
        adduser(outsider.person.email, "Northwind")


@pytest.mark.parametrize(
    ("arguments", "typed", "cause"),
    [
        (("ada", "Engines"), NEW_PASSWORD, "valid email"),
        (("ada@example.test", " "), NEW_PASSWORD, "name"),
        (("ada@example.test", "Engines", "--time-zone=Berlin"), NEW_PASSWORD, "Europe/Berlin"),
        (("ada@example.test", "Engines"), "", "too short"),
    ],
)
def test_bad_input_names_the_cause_and_saves_nothing(adduser, arguments, typed, cause):
    with pytest.raises(CommandError, match=cause):
        adduser(*arguments, typed=typed)
    assert not Person.objects.exists()
    assert not Organization.objects.exists()
