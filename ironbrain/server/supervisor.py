"""Keeps the web server and the workers running, and stops them together."""

import ctypes
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.synchronize import Event
from typing import Any

from django.conf import settings
from django.db import connections
from django.urls import get_resolver
from django.utils.module_loading import import_string
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer, WorkerProcess

from ironbrain.server.workers import QUEUES, Queue, work

logger = logging.getLogger(__name__)

# A forked child shares the code that is already loaded: it starts sooner and takes less memory.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
PROCESSES: Any = multiprocessing.get_context(START_METHOD)
CRASH_LOOP_SECONDS = 5
WEB_GRACE_SECONDS = 5
TRIM_EVERY_SECONDS = 5


class WebServer(MPServer):
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN

    def signal_handler_reload(self, *_: object) -> None:
        """A closed terminal ends the server, as it does other programs. granian would reload instead."""
        if not self.under_nohup:
            self.signal_handler_interrupt()  # type: ignore[no-untyped-call]


def serve(host: str, port: int, web_processes: int, on_ready: Callable[[], None]) -> bool:
    """Runs until SIGTERM or Ctrl-C. Returns False if it stopped because a worker kept failing."""
    WorkerProcess._spawn_method = START_METHOD
    web = WebServer(
        "ironbrain.wsgi:application",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        workers=web_processes,
        blocking_threads=settings.WEB_THREADS,
        blocking_threads_idle_timeout=600,  # Each thread has a database connection worth keeping.
        websockets=False,
        log_level=LogLevels.error,
        respawn_failed_workers=True,
        respawn_interval=0,
        workers_kill_timeout=WEB_GRACE_SECONDS,
    )
    _load_views()  # Once for all children: a worker that makes a link needs them too.
    connections.close_all()
    gc.freeze()  # A child's collector would otherwise write to every shared page.
    loaded = PROCESSES.Event()
    keepers = [Keeper(queue, web) for queue in QUEUES]
    threading.Thread(target=_announce, args=[loaded, on_ready], daemon=True).start()
    try:
        for keeper in keepers:
            keeper.start()
        web.serve(target_loader=partial(_load_web, loaded), wrap_loader=False)
    finally:
        web.signal_handler_interrupt()  # type: ignore[no-untyped-call]
        for keeper in keepers:
            keeper.stop()
        for keeper in keepers:
            keeper.finish()
    return not any(keeper.gave_up for keeper in keepers)


class Keeper(threading.Thread):
    """Starts a queue's worker again when it dies, and stops the server when that does not help."""

    def __init__(self, queue: Queue, web: MPServer) -> None:
        super().__init__(daemon=True)
        self.queue, self.web = queue, web
        self.gave_up = False
        self.lock = threading.Lock()
        self.spawn()

    def spawn(self) -> None:
        self.process = PROCESSES.Process(target=_run_worker, args=[self.queue])
        self.process.start()

    def run(self) -> None:
        last_death = float("-inf")
        while True:
            self.process.join()
            with self.lock:
                if self.web.interrupt_signal:
                    return
                logger.error("The %s worker ended with status %s.", self.queue.name, self.process.exitcode)
                if time.monotonic() - last_death < CRASH_LOOP_SECONDS:
                    self.gave_up = True
                    self.web.signal_handler_interrupt()
                    return
                last_death = time.monotonic()
                self.spawn()

    def stop(self) -> None:
        with self.lock:
            self.deadline = time.monotonic() + self.queue.grace_seconds
            self.process.terminate()

    def finish(self) -> None:
        self.join(self.deadline - time.monotonic())
        self.process.kill()
        self.join()


def _announce(loaded: Event, on_ready: Callable[[], None]) -> None:
    loaded.wait()
    on_ready()


def _run_worker(queue: Queue) -> None:
    _follow_parent()
    _hand_back_memory()
    work(queue)


def _load_web(loaded: Event) -> Any:
    _follow_parent()
    _hand_back_memory()
    application = import_string("ironbrain.wsgi.application")
    _load_views()  # So that the first request is as quick as the rest, also where children are not forked.
    gc.freeze()
    loaded.set()
    return application


def _load_views() -> None:
    get_resolver().reverse_dict  # noqa: B018


def _follow_parent() -> None:
    """A terminal signals the whole process group, but a child ends only when `serve` says so or is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()


def _hand_back_memory() -> None:
    """glibc keeps what each thread has freed, so a process would stay as large as all their peaks together."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None

    def repeat(trim: Callable[[int], int]) -> None:
        while True:
            time.sleep(TRIM_EVERY_SECONDS)
            trim(0)

    if trim:
        threading.Thread(target=repeat, args=[trim], daemon=True).start()
