from typing import Any

from django.core.management.commands import migrate
from django.db import DEFAULT_DB_ALIAS

from ironbrain.server.databases import apps_in


class Command(migrate.Command):
    """Django's `migrate`, several times quicker on a new database.

    Each operation rebuilds every related model made so far, even where the router skips it. So the index file gets only
    its own apps, and the long history of oauth2_provider is played before our models exist.
    """

    def handle(self, *args: Any, **options: Any) -> None:
        database = options["database"]
        if options["app_label"]:
            steps = [options]
        elif database == DEFAULT_DB_ALIAS:
            steps = [options | {"app_label": "oauth2_provider", "run_syncdb": False}, options]
        else:
            steps = [options | {"app_label": label, "run_syncdb": False} for label in apps_in(database)]
        for step in steps:
            super().handle(*args, **step)
