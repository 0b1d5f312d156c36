from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ironbrain.server.backups import back_up
from ironbrain.server.management.base import OperatorCommand, output_path


class Command(OperatorCommand):
    help = "Writes all data, but for the mail index, into one file. The server may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=output_path)
        parser.add_argument("--without-keys", action="store_true", help="leave out the sealing key of the data folder")

    def handle(self, *, file: Path, without_keys: bool, **options: Any) -> None:
        if back_up(file, with_keys=not without_keys):
            self.stdout.write(f"Wrote {file}. It holds the key to the stored passwords, so keep it as you would those.")
        else:
            self.stdout.write(f"Wrote {file}. It holds no key, and a restore needs this installation's sealing key.")
