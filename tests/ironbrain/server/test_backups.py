"""With DATABASE_URL set, these move an installation from SQLite to PostgreSQL."""

import json
import shutil
import stat
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command

from tests.lab.environment import PASSWORD
from tests.lab.imap import new_address
from tests.lab.installation import Installation
from tests.lab.migrated import migrated_sqlite_folder
from tests.lab.smtp import SmtpServer

LETTER = {"to": ["kim@example.org"], "body": "Grüße 👋"}
TOMORROW = (datetime.now(UTC) + timedelta(days=1)).isoformat()
FILE = {"name": "a.bin", "type": "application/octet-stream", "contentBase64": "AAH//g=="}
ALLOW_CONFIRM = "from ironbrain.accounts.models import Organization as O; O.objects.update(allow_mcp_confirm=True)"


@pytest.fixture(scope="module")
def backed_up():
    """A backup of a running server, with one action done, one scheduled and one waiting."""
    with ExitStack() as stack:
        smtp = stack.enter_context(SmtpServer())
        source = stack.enter_context(Installation(DATABASE_URL="", REDIS_URL=""))
        shutil.copytree(migrated_sqlite_folder(), source.data_dir)
        source.adduser()
        source.addmail(new_address(), PASSWORD, smtp_url=smtp.url)
        token = source.addtoken("mail:write", "outbox:confirm")
        source.run("shell", "--command", ALLOW_CONFIRM)
        agent = source.start().mcp(token)
        done, later, waiting = (
            agent.call("enqueue_send_email", subject=subject, attachments=[FILE], **LETTER, **more)["id"]
            for subject, more in (("Done", {}), ("Later", {"sendAt": TOMORROW}), ("Waiting", {}))
        )
        for action in (done, later):
            agent.call("confirm_action", actionId=action, revision=1)
        finished = agent.call("get_action", actionId=done, waitSeconds=25)
        source.run("backup", file := source.folder / "backup.zip")
        source.run("backup", bare := source.folder / "bare.zip", "--without-keys")
        assert source.stop() == 0
        yield {"file": file, "bare": bare, "token": token, "smtp": smtp, "done": finished, "open": [later, waiting]}


@pytest.mark.promise(1)
def test_a_restore_brings_everything_back_and_doubts_what_was_unfinished(backed_up, make_installation):
    target, file, smtp = make_installation(), backed_up["file"], backed_up["smtp"]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "another key" in target.run("restore", backed_up["bare"], check=False).stderr
    own_key = (target.data_dir / "sealing.key").read_text()
    target.run("restore", file)
    assert (target.data_dir / "sealing.key").read_text() == own_key
    assert "already has data" in target.run("restore", file, check=False).stderr

    target.run("backup", again := target.folder / "again.zip")
    before, after = tables(file), tables(again)
    changed = {name for name in before if before[name] != after[name]}
    assert changed - {"auth_permission", "django_content_type"} == {
        *("outbox_action", "events_event", "events_counter", "server_installation")
    }
    assert after["events_event"][-1]["sequence"] > 10**9  # beyond any cursor that the old server gave out
    assert after["events_event"][: len(before["events_event"])] == before["events_event"]
    assert [row for row in after["outbox_action"] if row["title"] == "Done"] == [
        row for row in before["outbox_action"] if row["title"] == "Done"
    ]

    agent = target.start().mcp(backed_up["token"])
    assert agent.call("get_action", actionId=backed_up["done"]["id"])["result"] == backed_up["done"]["result"]
    assert [agent.call("get_action", actionId=each)["status"] for each in backed_up["open"]] == ["unknown"] * 2
    new = agent.call("enqueue_send_email", subject="New", **LETTER)["id"]
    agent.call("confirm_action", actionId=new, revision=1)
    assert agent.call("get_action", actionId=new, waitSeconds=25)["status"] == "succeeded"
    assert [delivery.message["Subject"] for delivery in smtp.deliveries] == ["Done", "New"]


def test_a_backup_whose_key_is_lost_is_restored_without_its_secrets(backed_up, installation):
    installation.environment["IRONBRAIN_SEALING_KEYS"] = Fernet.generate_key().decode()
    installation.run("restore", backed_up["bare"], "--forget-secrets")
    installation.run("backup", file := installation.folder / "again.zip")
    [account] = tables(file)["accounts_connectedaccount"]
    assert (account["sealed_secret"], "lost" in account["problem"]) == (False, True)
    assert len(tables(file)["outbox_action"]) == 3


def test_nothing_is_restored_under_a_running_server(backed_up, installation):
    """Its workers would carry out the approved actions. With PostgreSQL it may run on another host."""
    installation.start()
    if installation.environment.get("DATABASE_URL"):
        installation.environment["IRONBRAIN_DATA_DIR"] = str(installation.folder / "elsewhere")
    assert "Stop " in installation.run("restore", backed_up["file"], check=False).stderr


def test_a_backup_replaces_no_other_file(tmp_path):
    (key := tmp_path / "sealing.key").write_text("precious")
    with pytest.raises(CommandError, match="not replaced"):
        call_command("backup", key)
    assert key.read_text() == "precious"


def test_what_is_no_usable_backup_is_refused(backed_up, installation):
    cut, later = installation.folder / "cut.zip", installation.folder / "later.zip"
    cut.write_bytes(backed_up["file"].read_bytes()[:2000])
    with ZipFile(later, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 1, "migrations": [["outbox", "9999_future"]]}))
    causes = {cut: "not a whole Ironbrain backup", later: "later release", installation.folder / "none": "No such file"}
    for file, cause in causes.items():
        assert cause in installation.run("restore", file, check=False).stderr
    assert "nothing to back up" in installation.run("backup", later, check=False).stderr


def test_a_backup_of_an_earlier_schema_is_migrated(installation, make_installation):
    installation.adduser()
    installation.run("migrate", "sessions", "zero")
    installation.run("migrate", "catalog", "zero")
    installation.run("backup", file := installation.folder / "old.zip")
    target = make_installation()
    target.run("restore", file)
    assert target.run("migrate", "--check", check=False).returncode == 0
    assert target.addtoken()


def tables(file):
    with ZipFile(file) as archive:
        names = [name for name in archive.namelist() if name.endswith(".jsonl")]
        return {name.removesuffix(".jsonl"): list(map(unsealed, archive.open(name))) for name in names}


def unsealed(line):
    """A restore seals each secret anew."""
    return {name: bool(value) if name.startswith("sealed_") else value for name, value in json.loads(line).items()}
