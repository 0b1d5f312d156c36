from typing import Any

from django.core.management import CommandError

from ironbrain.server.doctor import examine
from ironbrain.server.management.base import OperatorCommand


class Command(OperatorCommand):
    help = "Checks database, broker, public URL, worker, keys and each account, and says how to mend what fails."

    def handle(self, **options: Any) -> None:
        failures = 0
        for finding in examine():
            failures += not finding.passed
            mark = self.style.SUCCESS("pass") if finding.passed else self.style.ERROR("FAIL")
            self.stdout.write(f"{mark}  {finding.area}" + (f"\n      {finding.advice}" if finding.advice else ""))
        if failures:
            raise CommandError(f"Checks that failed: {failures}.")
