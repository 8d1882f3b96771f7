"""A site whose workers, Redis and PostgreSQL keep failing."""

import itertools
import json
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from benchmarks.reference import ADD_BUDGET, MODEL
from tests.support.model_server import ModelServer
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis

LEASE_SECONDS = 4
CONCURRENCY = ("--concurrency", "40")
FIRST_FAULTS = [
    "kill",
    "postgres pause",
    "redis",
    "postgres restart",
]  # so that a short spell has each part fail
FAULTS = [*FIRST_FAULTS, "kill", "freeze", "kill", "redis", "sigterm"]
# With a fault every few seconds, a few runs in a thousand meet three at the same step by chance. By default
# Steward would take them for the cause, and give them up.
ENV = {"OPENAI_MODEL": MODEL, "STEWARD_SETTINGS": json.dumps({"MAX_CRASHES": 10})}


class Faults:
    def __init__(self, site: ProbeSite, redis: Redis, postgres: Postgres, workers: int, seed: int) -> None:
        self.site, self.redis, self.postgres, self.workers = site, redis, postgres, workers
        self.random = random.Random(seed)
        self.faults: Counter[str] = Counter()
        self.over = threading.Event()

    def play(self, jobs: list[Callable[[], None]], is_done: Callable[[], bool], seconds: float) -> None:
        """Run the jobs beside the faults. Each must return once `over` is set."""
        with ThreadPoolExecutor(len(jobs) + 1) as pool:
            started = [pool.submit(job) for job in (*jobs, self.break_things)]
            until = time.monotonic() + seconds
            try:
                while time.monotonic() < until and not any(job.done() and job.exception() for job in started):
                    with suppress(psycopg.OperationalError):  # it is being restarted
                        if is_done():
                            break
                    time.sleep(0.5)
            finally:
                self.over.set()
        for job in started:
            job.result()

    @property
    def facts(self) -> dict[str, int]:
        return {f"faults: {name}": count for name, count in sorted(self.faults.items())}

    def break_things(self) -> None:
        rounds = (self.random.sample(FAULTS, len(FAULTS)) for _ in itertools.count())
        for fault in itertools.chain(FIRST_FAULTS, itertools.chain.from_iterable(rounds)):
            if self.over.wait(self.random.uniform(1, 4)):
                return
            self.faults[fault] += 1
            worker = self.random.choice(self.site.live_workers())
            if fault == "redis":
                self.redis.kill()
                time.sleep(self.random.uniform(0, 1))
                self.redis.start()
            elif fault == "postgres restart":
                self.postgres.stop()
                time.sleep(self.random.uniform(0, 1.5 * LEASE_SECONDS))
                self.postgres.start()
            elif fault == "postgres pause":
                # From half a lease on, PostgreSQL ends the transactions that were open.
                with self.postgres.frozen():
                    time.sleep(self.random.uniform(0.6, 2) * LEASE_SECONDS)
            elif fault == "freeze":
                worker.send_signal(signal.SIGSTOP)
                time.sleep(LEASE_SECONDS + 2)
                worker.send_signal(signal.SIGCONT)
            else:
                worker.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
                worker.wait(60)
            self.site.ready_workers(self.workers, *CONCURRENCY)


@contextmanager
def failing_site(model_turn: Callable[[Any], Any], workers: int, seed: int) -> Iterator[Faults]:
    with (
        ModelServer() as model,
        Redis() as redis,
        Postgres() as postgres,
        ProbeSite(model, lease=LEASE_SECONDS, redis=redis, postgres=postgres, env=ENV) as site,
    ):
        model.respond = model_turn
        site.shell(ADD_BUDGET)
        site.ready_workers(workers, *CONCURRENCY)
        yield Faults(site, redis, postgres, workers, seed)
