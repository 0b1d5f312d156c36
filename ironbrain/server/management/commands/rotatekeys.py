import os
from argparse import ArgumentParser
from contextlib import nullcontext
from typing import Any

from ironbrain import keys
from ironbrain.server import databases, keycheck
from ironbrain.server.management.base import OperatorCommand, claim_data_folder


class Command(OperatorCommand):
    help = "Seals all stored secrets anew: with new keys in the data folder, or with the first of the environment's."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--forget-secrets", action="store_true", help="drop the secrets that no key opens")

    def handle(self, *, forget_secrets: bool, **options: Any) -> None:
        # A running server would not notice that the files have changed.
        files_change = not all(os.environ.get(key.variable) for key in (keys.SIGNING, keys.SEALING))
        with claim_data_folder() if files_change else nullcontext():
            databases.migrate_tables()
            count = keycheck.rotate(forget_secrets=forget_secrets)
        self.stdout.write(f"Secrets sealed anew: {count}. Earlier keys are now needed for earlier backups only.")
