import os
import shutil

import pytest
from django.db import connection, connections
from hypothesis import settings

from tests.lab.migrated import migrated_sqlite_folder

pytest_plugins = ["tests.lab.fixtures", "tests.cast"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_keepdb, django_db_modify_db_settings):
    """SQLite's test databases start as copies of migrated ones."""
    if connection.vendor != "sqlite":
        return django_db_keepdb
    folder = migrated_sqlite_folder()
    for database in connections.settings.values():
        shutil.copy(folder / database["NAME"].name, database["TEST"]["NAME"])
    return True


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and {"skipped", "xfailed"} & set(reporter.stats):
        reporter.write_line("\nA skipped test fails in CI.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
