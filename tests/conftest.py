import os

import pytest
from hypothesis import settings

pytest_plugins = ["tests.lab.fixtures", "tests.cast"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and {"skipped", "xfailed"} & set(reporter.stats):
        reporter.write_line("\nA skipped test fails in CI.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
