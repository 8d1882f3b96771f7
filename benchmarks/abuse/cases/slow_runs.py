"""One person starts 100 runs whose model takes 6 s, on a worker with the 32 threads of a small site."""

import time

from benchmarks.abuse import Check, Stage
from benchmarks.abuse.cases._waiting import succeeded
from tests.support.model_server import say

RUNS, THREADS, SECONDS = 100, 32, 6
ENV = {"STEWARD_WORKER_CONCURRENCY": str(THREADS)}


def abuse(stage: Stage) -> list[Check]:
    site, most = stage.site, 0
    stage.model.respond = say("Done.", delay=SECONDS)
    for _ in range(RUNS):
        site.ask("Think hard.", agent="assistant")
    running = "SELECT count(*) FROM steward_run WHERE agent = 'assistant' AND status = 'running'"
    for _ in range(SECONDS):
        time.sleep(1)
        most = max(most, site.sql(running)[0][0])
    return [
        ("Slow runs that succeeded", succeeded(stage, "assistant"), ">=", RUNS),
        ("The share of the threads that they had", most / THREADS, ">=", 0.75),
    ]
