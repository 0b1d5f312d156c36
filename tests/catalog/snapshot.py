"""Rewrites the tools' snapshot and docs/tools.md from the catalog: `make reference`."""

import json
import os

import django

from tests.lab.environment import CHECKOUT


def main():
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ironbrain.settings")
    django.setup()
    from tests.catalog.reference import reference
    from tests.catalog.test_tools import SNAPSHOT, TOOLS

    SNAPSHOT.write_text(json.dumps(TOOLS, indent=1, ensure_ascii=False) + "\n")
    (CHECKOUT / "docs/tools.md").write_text(reference())


if __name__ == "__main__":
    main()
