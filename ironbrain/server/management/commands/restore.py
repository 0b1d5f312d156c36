from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ironbrain.server.backups import restore
from ironbrain.server.management.base import OperatorCommand, claim_data_folder, file_path


class Command(OperatorCommand):
    help = "Loads a backup into a new data folder or an empty database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=file_path)
        parser.add_argument("--forget-secrets", action="store_true", help="drop the secrets that no key opens")

    def handle(self, *, file: Path, forget_secrets: bool, **options: Any) -> None:
        with claim_data_folder():
            restore(file, forget_secrets=forget_secrets)
        self.stdout.write(
            "Restored. Actions that were unfinished are now unknown, and wait in the Outbox for a person."
        )
