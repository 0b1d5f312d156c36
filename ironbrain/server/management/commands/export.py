from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ironbrain.server import databases, personal_data
from ironbrain.server.management.base import OperatorCommand, add_subject, output_path, subject_named


class Command(OperatorCommand):
    help = "Writes what is stored about a person or an organization into a ZIP file of JSON lines."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=output_path)
        add_subject(parser)

    def handle(self, *, file: Path, person: str | None, organization: str | None, **options: Any) -> None:
        databases.migrate()
        personal_data.export(subject_named(person, organization), file)
        self.stdout.write(f"Wrote {file}.")
