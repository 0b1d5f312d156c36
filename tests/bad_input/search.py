"""Runs a check over generated inputs, and reports each place that failed, with its shortest input."""

import logging
import os
import signal
import traceback
from contextlib import ExitStack, contextmanager

from django.db import connections, transaction
from hypothesis import HealthCheck, Phase, given, seed, settings

FACTOR = float(os.environ.get("FUZZ_FACTOR", 1))
SEED = int(os.environ.get("FUZZ_SEED", 1))
# Of this process's CPU, which a busy machine does not use up. A sound call takes a hundredth of it.
CPU_SECONDS = 10
WAITING_SECONDS = 180


class Hang(BaseException):
    """No `except Exception` swallows it."""


class Crashes(logging.Handler):
    """An `internal_error` or a 500 is logged with its cause."""

    def __init__(self):
        super().__init__(logging.ERROR)
        self.causes = []

    def emit(self, record):
        if record.exc_info:
            self.causes.append(record.exc_info[1])


def search(strategy, check, examples):
    failures = {}

    @seed(f"{SEED} {os.environ['PYTEST_CURRENT_TEST']}")
    @settings(max_examples=round(examples * FACTOR), phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(strategy)
    def attempt(value):
        if error := failure_of(check, value):
            report = f"{shortened(repr(value))}\n{shortened(''.join(traceback.format_exception(error, limit=-5)))}"
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = type(error), frame.filename, frame.lineno
            failures[place] = min(report, failures.get(place, report), key=len)

    attempt()
    assert not failures, "\n\n".join(failures.values())


def failure_of(check, value):
    logging.root.addHandler(crashes := Crashes())
    try:
        with watchdog():
            check(value)
    except (Exception, BaseExceptionGroup, Hang) as error:
        return [*crashes.causes, error][0]
    finally:
        logging.root.removeHandler(crashes)
    return None


@contextmanager
def watchdog():
    def bark(*_):
        raise Hang

    timers = {signal.SIGPROF: (signal.ITIMER_PROF, CPU_SECONDS), signal.SIGALRM: (signal.ITIMER_REAL, WAITING_SECONDS)}
    with ExitStack() as stack:
        for number, (timer, seconds) in timers.items():
            stack.callback(signal.signal, number, signal.signal(number, bark))
            stack.callback(signal.setitimer, timer, 0)
            signal.setitimer(timer, seconds)
        yield


@contextmanager
def taken_back():
    """Each input meets the same data."""
    with ExitStack() as stack:
        for alias in connections:
            stack.enter_context(transaction.atomic(alias))
            stack.callback(transaction.set_rollback, True, alias)
        yield


def shortened(text):
    return text if len(text) <= 2400 else f"{text[:1400]} … {text[-1000:]}"
