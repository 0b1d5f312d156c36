"""The operator's commands on what every integration stores, as its `examples.py` furnishes it."""

from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import transaction

from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.accounts.sealing import unseal
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.events.models import Event
from ironbrain.server.databases import migrate
from outbox.models import Blob
from tests.cast import join
from tests.catalog.test_access import MARKER, examples_of
from tests.ironbrain.server.test_backups import tables
from tests.ironbrain.server.test_personal_data import stored
from tests.ironbrain.server.test_watching import failed
from tests.lab.environment import PASSWORD

CHANGED_BY_A_RESTORE = {"auth_permission", "django_content_type", "server_installation", "events_counter"}


@pytest.fixture
def members(request, transactional_db, owner, settings, tmp_path):
    """One for each integration."""
    settings.DATA_DIR, settings.SEALING_KEYS, settings.SECRET_KEY = tmp_path, settings.SEALING_KEYS, "signing"
    migrate()
    reading = {examples_of(each): each for each in sorted(OPERATIONS.values(), key=lambda each: each.is_gated)}
    members = [join(owner.organization, f"{MARKER}{n}@example.test", "member") for n in range(len(reading))]
    for member, (examples, operation) in zip(members, reading.items(), strict=True):

        def fixture(name, operation=operation):
            return operation if name == "operation" else request.getfixturevalue(name)

        asking = SimpleNamespace(getfixturevalue=fixture, addfinalizer=request.addfinalizer, session=request.session)
        with transaction.atomic():
            examples.furnish(asking, member, MARKER)
    return members


def secrets():
    rows = [row for model in apps.get_models() for row in model._base_manager.values()]
    return sorted(unseal(value) for row in rows for name, value in row.items() if name.startswith("sealed_") and value)


def unpacked(file):
    with ZipFile(file) as archive:
        return b"".join(map(archive.read, archive.namelist())).decode()


def test_backup_restore_and_new_keys_lose_nothing_and_show_no_secret(members, installation, tmp_path):
    before = secrets()
    call_command("rotatekeys")
    assert secrets() == before and PASSWORD in before

    call_command("export", export := tmp_path / "export.zip", "--organization", "Northwind")
    call_command("backup", backup := tmp_path / "backup.zip")
    for text in map(unpacked, (export, backup)):
        assert MARKER in text
        assert [line for line in text.splitlines() if PASSWORD in line] == []

    installation.run("restore", backup)
    installation.run("backup", again := tmp_path / "again.zip")
    old, new = tables(backup), tables(again)
    assert {name for name in old if old[name] != new[name]} - CHANGED_BY_A_RESTORE <= {"inboxes_inbox"}
    examined = installation.run("doctor", check=False)
    assert failed(examined) == ["Public URL", "Worker"]  # It is not started, but every account's login works.
    assert all(f"pass  {kind} account" in examined.stdout for kind in ACCOUNT_KINDS)


@pytest.mark.promise(15)
@pytest.mark.parametrize("with_organization", [False, True])
def test_erasing_leaves_no_trace(members, with_organization, monkeypatch):
    monkeypatch.setattr("outbox.integrations.mail.index.tasks.WHILE_A_PERSON_WAITS", 0)  # as for a large index
    assert MARKER in stored()
    if with_organization:
        call_command("erase", "--organization", "Northwind", "--yes")
    for member in members:
        call_command("erase", "--person", member.person.email, "--yes")
    assert [row for row in stored().lower().split("}, {") if MARKER in row] == []
    assert secrets() == ["ironbrain"]  # the proof of the key


def test_awkward_values_survive_a_restore_in_every_batch(transactional_db, owner, installation, settings, tmp_path):
    settings.DATA_DIR, settings.SEALING_KEYS, settings.SECRET_KEY = tmp_path, settings.SEALING_KEYS, "signing"
    migrate()
    texts = ["", "\\N", "\\.", "a\tb", "a\r\nb\n", "C:\\new", "null", "\u2028😀", " %s "]
    events = (
        Event(organization=owner.organization, sequence=1000 + n, type=text, data={text: [text, None, n % 2, True]})
        for n, text in enumerate(texts * 50)
    )
    Event.objects.bulk_create(events)
    Blob.objects.bulk_create(Blob(str(n), data) for n, data in enumerate([b"", b"\\N\n", bytes(range(256))]))
    call_command("backup", backup := tmp_path / "backup.zip")
    installation.run("restore", backup)
    installation.run("backup", again := tmp_path / "again.zip")
    old, new = tables(backup), tables(again)
    assert len(new["events_event"]) >= 450
    assert {name for name in old if old[name] != new[name]} <= CHANGED_BY_A_RESTORE
