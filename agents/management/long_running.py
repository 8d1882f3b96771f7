"""Readies a process that will hold thousands of runs or streams."""

import gc
import sys

OPEN_FILES = 10_000  # each has a socket, and the usual limit is 1,024
YOUNG_OBJECTS = 20_000  # Python's own threshold has it search for garbage many times in each run


def prepare() -> None:
    """Call it once everything is loaded: that stays, and need not be searched for garbage again and again."""
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
