"""A backlog of runs that only wait for the model, on 1, 2 and 4 workers.

python -m benchmarks.scaling
"""

import threading
import time
from typing import Any

from benchmarks.reference import PACE, full_stack, report
from tests.support.model_server import say
from tests.support.services import wait_until

BACKLOG, THREADS, WAIT_SECONDS = 160, 10, 2


def main() -> None:
    rates = {}
    with full_stack() as (site, model):
        gate = threading.Event()

        def slow_turn(body: dict[str, Any]) -> Any:
            gate.wait()
            time.sleep(WAIT_SECONDS)
            return say("It is done.", delay=PACE)

        def unfinished() -> int:
            time.sleep(0.1)
            return site.sql("SELECT count(*) FROM steward_run WHERE status <> 'succeeded'")[0][0]

        model.respond = slow_turn
        for workers in (1, 2, 4):
            site.ready_workers(workers, "--concurrency", str(THREADS))
            gate.clear()  # the clock starts once the whole backlog is there
            for _ in range(BACKLOG):
                site.ask("Hi", agent="assistant")
            start = time.perf_counter()
            gate.set()
            wait_until(lambda: not unfinished(), 300)
            rates[workers] = BACKLOG / (time.perf_counter() - start)
            print(f"{workers} workers of {THREADS} threads: {rates[workers]:.1f} runs a second")
    report(*((f"{n} workers against linear", rates[n] / rates[1] / n, ">=", 0.85) for n in (2, 4)))


if __name__ == "__main__":
    main()
