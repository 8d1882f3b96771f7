"""A cap on the memory of a site's processes together, enforced by killing them, as a container's is."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.reference import resident_mb
from tests.support.probe_site import ProbeSite


def _family(pid: int) -> Iterator[int]:
    yield pid
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                for child in (task / "children").read_text().split():
                    yield from _family(int(child))


def _size(pid: int) -> float:
    with suppress(OSError, StopIteration):  # it has just ended
        return resident_mb(pid)
    return 0


class MemoryCap:
    """Counts the web process, the workers, and whatever they start."""

    def __init__(self, site: ProbeSite, megabytes: float) -> None:
        self.site, self.megabytes, self.peak = site, megabytes, 0.0
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "MemoryCap":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._over.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._over.wait(0.2):
            roots = [each for each in (self.site.process, *self.site.workers) if each and each.poll() is None]
            pids = [pid for root in roots for pid in _family(root.pid)]
            self.peak = max(self.peak, sum(map(_size, pids)))
            if self.peak > self.megabytes:
                print(f"The site took {self.peak:.0f} MB, and is killed.", flush=True)
                for pid in pids:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                return
