"""A worker's memory after 10,000 runs against after 1,000.

python -m benchmarks.memory
"""

import time

from benchmarks.reference import QUESTION, full_stack, reference_turn, report, resident_mb
from tests.support.services import wait_until

CHUNK = 1000


def main() -> None:
    sizes = []
    with full_stack() as (site, model):
        model.respond = lambda body: reference_turn(body, "It is 717500.")
        site.ready_workers(1, "--concurrency", "100")

        def succeeded() -> int:
            time.sleep(0.5)
            return site.sql("SELECT count(*) FROM steward_run WHERE status = 'succeeded'")[0][0]

        for total in range(CHUNK, 10_001, CHUNK):
            site.shell(
                f"import agents\nfor _ in range({CHUNK}): agents.start('assistant', {QUESTION!r}, user=None)"
            )
            wait_until(lambda total=total: succeeded() == total, 600)
            del model.requests[:], model.headers[:]
            sizes.append(resident_mb(site.workers[0].pid))
            print(f"{total:6} runs: {sizes[-1]:.1f} MB", flush=True)
    report(("Memory after 10,000 runs against after 1,000", sizes[-1] / sizes[0], "<=", 1.1))


if __name__ == "__main__":
    main()
