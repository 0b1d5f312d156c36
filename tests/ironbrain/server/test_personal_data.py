import base64
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.contrib.admin.models import CHANGE, LogEntry
from django.core.management import CommandError, call_command
from django.utils import timezone

from ironbrain.accounts.models import ConnectedAccount, Invitation, Organization, Person
from ironbrain.events.models import Event
from ironbrain.server import tasks
from outbox.models import Action, Blob
from tests.cast import pass_time
from tests.outbox.examples import MAIL, sending_account

ENCODED = base64.b64encode(b"the figures").decode()
ATTACHED = {"attachments": [{"name": "a.txt", "type": "text/plain", "contentBase64": ENCODED}]}


@pytest.fixture
def everyone_proposed(propose, sender, teammate, outsider, smtp):
    """Each has an action on their own account, and the teammate one on the owner's too."""
    propose(subject="Robins own", **ATTACHED)
    teammate.given(sender)
    teammate.agent(name="Sams helper").call("enqueue_send_email", **MAIL | {"subject": "For the shared box"})
    for member, subject in ((teammate, "Sams own"), (outsider, "Kims own")):
        account = sending_account(member, smtp)
        member.agent().call("enqueue_send_email", accountId=str(account.id), **MAIL | {"subject": subject})


def stored():
    return str([list(model._base_manager.values()) for model in apps.get_models()])


def exported(tmp_path, *subject):
    call_command("export", tmp_path / "export.zip", *subject)
    with ZipFile(tmp_path / "export.zip") as archive:
        return b"".join(map(archive.read, archive.namelist())).decode()


@pytest.mark.promise(10)
def test_an_export_holds_what_is_theirs_and_no_secret(transactional_db, everyone_proposed, propose, owner, tmp_path):
    person = exported(tmp_path, "--person", " Robin@Example.test")
    organization = exported(tmp_path, "--organization", "northwind")
    subjects = ("Robins own", "For the shared box", ENCODED, "Sams own", "Kims own")
    assert [subject in person for subject in subjects] == [True, True, True, False, False]
    assert [subject in organization for subject in subjects] == [True, True, True, True, False]
    assert ["sam@example.test" in each for each in (person, organization)] == [False, True]
    secrets = [*ConnectedAccount.objects.values_list("sealed_secret", flat=True), owner.person.password]
    assert [secret for secret in [*secrets, propose.agent.row.token_hash] if secret in person + organization] == []


@pytest.mark.promise(15)
def test_erasing_a_person_leaves_a_colleagues_record_without_their_name(everyone_proposed, owner, teammate):
    Invitation.objects.create(organization=owner.organization, email="Sam@example.test", expires_at=timezone.now())
    LogEntry.objects.log_actions(owner.person.id, [teammate.person, teammate.membership], CHANGE)
    with pytest.raises(CommandError, match="--yes"):
        call_command("erase", "--person", "sam@example.test")
    assert "Sams own" in stored()
    call_command("erase", "--person", "sam@example.test", "--yes")
    assert [trace for trace in ("am@example.test", "'Sam") if trace in stored()] == []
    assert set(Action.objects.values_list("title", flat=True)) == {"Robins own", "For the shared box", "Kims own"}


def test_an_organization_goes_with_its_only_member_but_keeps_its_last_owner(everyone_proposed):
    with pytest.raises(CommandError, match="needs an owner"):
        call_command("erase", "--person", "robin@example.test", "--yes")
    call_command("erase", "--person", "kim@elsewhere.test", "--yes")
    assert [trace for trace in ("kim@elsewhere.test", "Elsewhere", "Kims") if trace in stored()] == []
    assert Person.objects.count() == 2


def test_erasing_an_organization_leaves_the_others(everyone_proposed):
    Organization.objects.create(name="elsewhere")
    with pytest.raises(CommandError, match="Several have that name"):
        call_command("erase", "--organization", "Elsewhere", "--yes")
    call_command("erase", "--organization", "Northwind", "--yes")
    assert list(Action.objects.values_list("title", flat=True)) == ["Kims own"]
    assert (Blob.objects.count(), ConnectedAccount.objects.count(), Person.objects.count()) == (0, 1, 3)


def test_retention_deletes_old_events_and_finished_actions_only_when_set(propose, owner, settings):
    owner.carry_out(propose(subject="Old", **ATTACHED))
    propose(subject="Still open")
    pass_time(days=31)
    Event.objects.update(created_at=timezone.now() - timedelta(days=31))
    owner.reject(propose(subject="Recent"))
    tasks.forget()
    assert (Action.objects.count(), Blob.objects.count()) == (3, 1)

    settings.RETENTION_DAYS = 30
    tasks.forget()
    assert set(Action.objects.values_list("title", flat=True)) == {"Still open", "Recent"}
    assert list(Event.objects.order_by("id").values_list("type", flat=True)) == ["action.proposed", "action.rejected"]
    assert Blob.objects.count() == 0
