from argparse import ArgumentParser
from typing import Any

from ironbrain.server import databases
from ironbrain.server.management.base import OperatorCommand
from ironbrain.server.workers import QUEUES, work


class Command(OperatorCommand):
    help = "Runs one more worker for a queue, beside `ironbrain serve` or on another host."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("queue", choices=[queue.name for queue in QUEUES])

    def handle(self, *, queue: str, **options: Any) -> None:
        databases.migrate()
        work(next(each for each in QUEUES if each.name == queue))
