import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command

from ironbrain.accounts.models import ConnectedAccount
from ironbrain.server.databases import migrate
from tests.cast import work

OLD, NEW = (Fernet.generate_key().decode() for _ in range(2))


@pytest.fixture(autouse=True)
def keys_in_a_folder_of_their_own(settings, tmp_path):
    settings.DATA_DIR, settings.SEALING_KEYS, settings.SECRET_KEY = tmp_path, [OLD], "signing"


@pytest.fixture
def action(propose):
    migrate()
    return propose()


def test_rotation_replaces_the_folders_keys_and_mail_is_still_sent(action, owner, smtp, settings, tmp_path):
    call_command("rotatekeys")
    assert [(tmp_path / "sealing.key").read_text()] == settings.SEALING_KEYS != [OLD]
    assert (tmp_path / "signing.key").read_text() == settings.SECRET_KEY != "signing"
    migrate()
    assert owner.carry_out(action).status == "succeeded"

    settings.SEALING_KEYS = [OLD]
    with pytest.raises(CommandError, match=r"sealed with another key than .*sealing\.key"):
        migrate()


def test_keys_from_the_environment_are_rotated_by_putting_the_new_one_first(action, owner, settings, monkeypatch):
    monkeypatch.setenv("IRONBRAIN_SEALING_KEYS", f"{NEW},{OLD}")
    monkeypatch.setenv("IRONBRAIN_SECRET_KEY", "changed")
    settings.SEALING_KEYS, settings.SECRET_KEY = [NEW, OLD], "changed"
    with pytest.raises(CommandError, match="another key than IRONBRAIN_SECRET_KEY"):
        migrate()
    call_command("rotatekeys")
    settings.SEALING_KEYS = [NEW]
    migrate()
    assert owner.carry_out(action).status == "succeeded"
    assert list(settings.DATA_DIR.glob("*.key")) == []


def test_a_lost_key_drops_secrets_only_when_told_to(action, owner, smtp, settings):
    settings.SEALING_KEYS = [NEW]
    with pytest.raises(CommandError, match="--forget-secrets"):
        call_command("rotatekeys")
    assert ConnectedAccount.objects.get().sealed_secret

    call_command("rotatekeys", "--forget-secrets")
    migrate()
    assert "lost" in ConnectedAccount.objects.get(sealed_secret="").problem
    owner.confirm(action)
    work()
    assert (owner.action(action).status, smtp.deliveries) == ("approved", [])


def test_a_missing_or_malformed_key_stops_every_command_with_one_line(installation):
    installation.adduser()
    key = installation.data_dir / "sealing.key"
    key.unlink()
    for cause in ("sealing.key", "32 bytes"):
        refused = installation.run("serve", "--port", installation.port, check=False)
        assert (refused.returncode, refused.stderr.count("\n"), cause in refused.stderr) == (1, 1, True)
        key.write_text("too short")
