"""Readies a process that will hold thousands of runs or streams."""

import gc
import sys

OPEN_FILES = 10_000  # each has a socket, and the usual limit is 1,024


def prepare() -> None:
    """Call it once everything is loaded: that stays, and need not be searched for garbage again and again."""
    gc.freeze()
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
