from typing import Any

from django.conf import settings
from django.db.models import Model


class IndexRouter:
    """Keeps the apps of `INDEX_APPS` in a SQLite file of their own, so that a sync holds up no other writer."""

    def db_for_read(self, model: type[Model], **hints: Any) -> str:
        return _database_of(model._meta.app_label)

    db_for_write = db_for_read

    def allow_migrate(self, db: str, app_label: str, **hints: Any) -> bool:
        return db == _database_of(app_label)


def _database_of(app_label: str) -> str:
    return "index" if app_label in settings.INDEX_APPS else "default"
