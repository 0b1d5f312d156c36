"""Every operation, page and command, on a small installation and again once it has grown large."""

import logging
import os
import socket
import sys
from unittest import mock

import django
from django.db import connections
from django.test.utils import setup_test_environment

from tests.benchmarks.bench_serve import megabytes_of_each
from tests.benchmarks.catalog import offline, table
from tests.benchmarks.harness import DATABASE
from tests.benchmarks.rows import Row, at_most

SMALL = {"messages": 1000, "actions": 1000, "accounts": 2}
LARGE = {"messages": 100_000, "actions": 100_000, "accounts": 200}


def run(bench):
    installation = bench.installation(program=(sys.executable, "-m", offline.__name__))
    join(bench, installation)
    from ironbrain.catalog.registry import OPERATIONS
    from tests.benchmarks.catalog import commands, growth, operations, pages, stage

    stage = stage.Stage(bench, installation)
    for operation in OPERATIONS.values():
        stage.example(operation)
    grower, size = growth.Growth(stage, LARGE["actions"]), {name: bench.size(n) for name, n in LARGE.items()}

    def walk(wanted):
        return [*found.walk(wanted), *commands.Commands(stage).walk(wanted)]

    grower.grow_to(**SMALL)
    small = list(operations.walk(stage))
    found = pages.Pages(stage)
    small += walk(lambda name: True)

    actions, large = size["actions"] if bench.whole else LARGE["actions"] // 10, []
    if not bench.whole:
        grower.grow_history(actions)
        large += walk(lambda name: name in table.ALL_DATA)

    grower.grow_to(**size)
    large += operations.walk(stage)
    memory = megabytes_of_each(installation, "Pss")
    large += walk(lambda name: bench.whole or name not in table.ALL_DATA)

    entries = table.entries(small, large, actions=actions)
    (bench.output / f"catalog-{DATABASE.lower()}.md").write_text(table.markdown(entries, found.others()))
    yield from table.summary(entries)
    yield Row("Routes that gave no page and are no form's target", sum(s != 405 for s in found.others().values()), "")
    yield at_most("`serve`, memory of all processes after the large walk (PSS)", sum(memory), 400, "MB")
    yield from (Row(f"Of that, process {at}", each, "MB") for at, each in enumerate(sorted(memory, reverse=True), 1))
    assert not stage.failures, "\n".join(stage.failures)


def join(bench, installation):
    """Makes this process one of the installation's, since the examples are written for Django."""
    bench.enter_context(mock.patch.object(socket, "getaddrinfo", offline.only_loopback))
    with mock.patch.dict(os.environ, installation.environment, DJANGO_SETTINGS_MODULE="ironbrain.settings"):
        django.setup()
    logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd warns of its own deprecations
    setup_test_environment()
    bench.callback(connections.close_all)
