"""One event loop in a thread, for the servers that run inside the test process."""

import asyncio
import functools
import threading
import time


@functools.cache
def loop():
    new_loop = asyncio.new_event_loop()
    threading.Thread(target=new_loop.run_forever, name="lab", daemon=True).start()
    return new_loop


def run(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, loop()).result(60)


def eventually(condition, seconds=30):
    """Returns the first true value of `condition()`, and fails if none comes in time."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds} s"
        time.sleep(0.02)
    return value
