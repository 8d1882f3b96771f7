"""Redis stops answering but keeps its connections, while someone starts 30 runs."""

import time

from benchmarks.abuse import Check, Stage


def abuse(stage: Stage) -> list[Check]:
    runs, seconds = [], []
    with stage.redis.frozen():
        for _ in range(30):
            start = time.perf_counter()
            runs.append(stage.site.ask("Hello", agent="assistant"))
            seconds.append(time.perf_counter() - start)
            time.sleep(0.5)
        succeeded = sum(stage.site.wait(run)["status"] == "succeeded" for run in runs)
    return [("The slowest POST, s", max(seconds), "<=", 0.5), ("Runs that succeeded", succeeded, ">=", 30)]
