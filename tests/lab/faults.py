"""Faults that a test scripts for a server's coming commands."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

ALWAYS = math.inf


@dataclass
class Fault:
    pattern: str
    times: float
    reply: str | None = None
    callback: Callable[[], object] | None = None
    drop: bool = False
    drop_reply: bool = False


class Script:
    """Patterns are regular expressions, matched at the start of a command in any letter case."""

    def __init__(self):
        self.faults = []

    def refuse(self, pattern, reply, times=1):
        """Answers with `reply` and does not carry the command out."""
        self.faults.append(Fault(pattern, times, reply=reply))

    def drop(self, pattern, times=1):
        """Cuts the link and does not carry the command out."""
        self.faults.append(Fault(pattern, times, drop=True))

    def drop_reply(self, pattern, times=1):
        """Carries the command out, and cuts the link before the client hears of it."""
        self.faults.append(Fault(pattern, times, drop_reply=True))

    def before(self, pattern, callback, times=1):
        """Calls `callback()` in another thread, and goes on when it returns. It may block, to stall the server."""
        self.faults.append(Fault(pattern, times, callback=callback))

    def take_fault(self, command):
        for fault in self.faults:
            if fault.times > 0 and re.match(fault.pattern, command, re.IGNORECASE):
                fault.times -= 1
                return fault
        return Fault(command, 0)
