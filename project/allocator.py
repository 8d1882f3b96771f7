"""Starts a worker without the memory that glibc keeps back for each thread, which is some 25 KB a run."""

import os
import sys

# glibc reads this only when a process starts.
TUNABLES = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=2"
# It also removes the variable for a program with raised rights, so that cannot show that this was done.
DONE = "STEWARD_ALLOCATOR_SET"


def for_a_worker() -> dict[str, str]:
    """The environment. A value that the operator has chosen stays."""
    return {"GLIBC_TUNABLES": TUNABLES, **os.environ, DONE: "1"}


def restart_as_a_worker() -> None:
    """The process keeps its id."""
    if sys.platform == "linux" and DONE not in os.environ:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], for_a_worker())
