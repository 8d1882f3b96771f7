"""Keeps a process with thousands of threads from seizing up.

A thread that waits for Python's global lock asks for it again at each switch interval, which is 5 ms. After a
stall, such as a long garbage collection, a thousand threads may be asking. That takes all the CPU, so more
join them, and the process never catches up.
"""

import sys
import threading

MOST_ASKS_PER_SECOND = 10_000

_usual_interval = sys.getswitchinterval()


def allow_for_threads() -> None:
    """Call it whenever a thread takes on work that lasts, such as a run or a stream."""
    sys.setswitchinterval(max(_usual_interval, threading.active_count() / MOST_ASKS_PER_SECOND))
