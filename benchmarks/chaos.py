"""Drives runs with all three effects while workers, Redis and PostgreSQL fail, then counts the side effects.

python -m benchmarks.chaos [--runs 1000] [--seed 1]

The seed fixes what each run does, who is approved or cancelled, and the order and timing of the faults.
"""

import argparse
import itertools
import json
import queue
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psycopg

from benchmarks.chaos_audit import Plan, audit
from benchmarks.reference import ADD_BUDGET, MODEL
from tests.support.model_server import ModelServer, call, calls, say
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis

LEASE_SECONDS = 4
WORKERS = 2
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
PATIENCE = 120  # attempts at one request


def model_turn(body: dict[str, Any]) -> Any:
    """The message says what to do, so the model needs no memory and a repeated request gets the same."""
    plan = json.loads(body["messages"][0]["content"])
    marker, pause = plan["marker"], plan["pause"]
    look, book = call("look", marker=marker, pause=pause), call("book", marker=marker, pause=pause / 4)
    last = body["messages"][-1]
    if last["role"] == "user":
        return calls(look, book, delay=pause / 4)
    asked = next(message for message in reversed(body["messages"]) if message["role"] == "assistant")
    if asked["tool_calls"][-1]["function"]["name"] == "send":
        return say("All done here.", delay=pause / 4)
    if json.loads(last["content"])["status"] == "error":
        return book  # it timed out. Had it not been rolled back, it would now be doubled.
    return calls(*(call(tool, marker=marker, pause=pause) for tool in ("notify", "send")), delay=pause / 4)


class Chaos:
    def __init__(self, site: ProbeSite, redis: Redis, postgres: Postgres, runs: int, seed: int) -> None:
        self.site, self.redis, self.postgres = site, redis, postgres
        self.random = dice = random.Random(seed)
        self.plans = [
            Plan(
                marker=f"m{n}",
                pause=round(dice.uniform(0, 0.6), 2),
                yes=dice.random() < 0.8,
                delegated=dice.random() < 0.3,
                cancel_after=dice.uniform(0, 2) if dice.random() < 0.15 else None,
            )
            for n in range(runs)
        ]
        self.cancels: queue.PriorityQueue[tuple[float, int]] = queue.PriorityQueue()
        self.faults: Counter[str] = Counter()
        self.over = threading.Event()

    def play(self, seconds: float) -> None:
        with ThreadPoolExecutor(4) as pool:
            jobs = [pool.submit(job) for job in (self.submit, self.decide, self.cancel, self.break_things)]
            until = time.monotonic() + seconds
            try:
                while self.finished() < len(self.plans) and time.monotonic() < until:
                    if any(job.done() and job.exception() for job in jobs):
                        break
                    time.sleep(0.5)
            finally:
                self.over.set()
        for job in jobs:
            job.result()

    def finished(self) -> int:
        query = "SELECT count(*) FROM steward_run WHERE root_id IS NULL AND finished_at IS NOT NULL"
        try:
            return self.site.sql(query)[0][0]
        except psycopg.OperationalError:  # it is being restarted
            return 0

    def request(self, method: str, path: str, *, also: int = 0, **options: Any) -> Any:
        """As a careful client does it: again after a 503. `also` is a refusal that is no fault."""
        for _ in range(PATIENCE):
            reply = self.site.api.request(method, f"/api/v1/{path}", **options)
            if reply.status_code != 503:
                break
            time.sleep(0.5)
        if not reply.is_success and reply.status_code != also:
            raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text}")
        return reply.json()

    def submit(self) -> None:
        for number, plan in enumerate(self.plans):
            message = json.dumps({"marker": plan.marker, "pause": plan.pause})
            body = {"agent": "delegator" if plan.delegated else "probe", "message": message}
            plan.run = self.request("POST", "runs/", json=body, headers={"Idempotency-Key": plan.marker})[
                "id"
            ]
            if plan.cancel_after is not None:
                self.cancels.put((time.monotonic() + plan.cancel_after, number))
            if self.over.wait(0.15):  # spread out, so that the faults find runs at every stage
                return

    def decide(self) -> None:
        plans = {plan.marker: plan for plan in self.plans}
        while not self.over.wait(0.3):
            for approval in self.request("GET", "approvals/")["results"]:
                plan = plans[approval["arguments"]["marker"]]
                if plan.yes:
                    plan.approved_at = min(plan.approved_at, time.time())
                # A cancel may have been quicker, or an attempt whose answer was lost.
                self.request(
                    "POST", f"approvals/{approval['id']}/{'approve' if plan.yes else 'reject'}/", also=409
                )

    def cancel(self) -> None:
        while not self.over.is_set():
            with suppress(queue.Empty):
                at, number = self.cancels.get(timeout=0.2)
                time.sleep(max(0, at - time.monotonic()))
                plan = self.plans[number]
                plan.cancelled = self.request("POST", f"runs/{plan.run}/cancel/")["status"] == "cancelled"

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
            self.site.ready_workers(WORKERS, *CONCURRENCY)


def run_chaos(runs: int, seed: int) -> tuple[dict[str, int], dict[str, int]]:
    with (
        ModelServer() as model,
        Redis() as redis,
        Postgres() as postgres,
        ProbeSite(model, lease=LEASE_SECONDS, redis=redis, postgres=postgres, env=ENV) as site,
    ):
        model.respond = model_turn
        site.shell(ADD_BUDGET)
        site.ready_workers(WORKERS, *CONCURRENCY)
        chaos = Chaos(site, redis, postgres, runs, seed)
        chaos.play(seconds=120 + runs)
        violations, facts = audit(site, chaos.plans)
        facts |= {f"faults: {name}": count for name, count in sorted(chaos.faults.items())}
        if any(violations.values()):
            print(site.logs()[-20_000:], file=sys.stderr)
            print(
                site.sql("SELECT status, error_code, count(*) FROM steward_run GROUP BY 1, 2"),
                file=sys.stderr,
            )
            print(
                site.sql("SELECT key, error_code, count(*) FROM steward_step GROUP BY 1, 2"), file=sys.stderr
            )
        return violations, facts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    violations, facts = run_chaos(**vars(parser.parse_args()))
    for name, number in (facts | violations).items():
        print(f"{number:6}  {name}")
    return int(any(violations.values()))


if __name__ == "__main__":
    sys.exit(main())
