"""How soon a cancel closes the request to the model, and how soon a killed worker's run goes on.

python -m benchmarks.recovery
"""

import signal
import statistics
import time

from benchmarks.reference import full_stack, report
from tests.support.model_server import hold
from tests.support.model_turns import Hold
from tests.support.services import end_process

CANCELS, KILLS, LEASE_SECONDS = 20, 5, 6


def main() -> None:
    with full_stack(STEWARD_LEASE_SECONDS=str(LEASE_SECONDS)) as (site, model):

        def waiting_run() -> tuple[str, Hold]:
            site.ready_workers(2)
            model.script(held := hold())
            run = site.ask("Hi", agent="assistant")
            if not held.reached.wait(30):
                raise RuntimeError("The run did not reach the model.")
            return run, held

        def cancel() -> float:
            run, held = waiting_run()
            start = time.perf_counter()
            site.api.post(f"/api/v1/runs/{run}/cancel/").raise_for_status()
            held.hung_up.wait(60)
            return time.perf_counter() - start

        def kill() -> float:
            run, _ = waiting_run()
            model.script(again := hold())
            start = time.perf_counter()
            end_process(site.holder(run), signal.SIGKILL)
            again.reached.wait(60)
            again.release()
            return time.perf_counter() - start - LEASE_SECONDS

        cancels, kills = [cancel() for _ in range(CANCELS)], [kill() for _ in range(KILLS)]
    for name, times in ("A cancel took", cancels), ("Past its lease, a run waited", kills):
        print(f"{name} a median of {statistics.median(times):.2f} s.")
    report(
        ("The slowest cancel, seconds", max(cancels), "<=", 1),
        ("The slowest recovery, seconds past the lease", max(kills), "<=", 5),
    )


if __name__ == "__main__":
    main()
