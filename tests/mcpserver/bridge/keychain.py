"""Stands in for the system keychain, which a machine without a desktop lacks."""

from pathlib import Path

from keyring.backend import KeyringBackend


class Keychain(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        entry = Path.home() / "keychain"
        return entry.read_text() if entry.exists() else None

    def set_password(self, service, username, password):
        (Path.home() / "keychain").write_text(password)

    def delete_password(self, service, username):
        (Path.home() / "keychain").unlink()
