"""Drives runs with all three effects while workers and Redis die, then counts the side effects themselves.

python -m benchmarks.chaos [--runs 1000] [--seed 1]

The seed fixes what each run does, who is approved, and the order of and pauses between the faults.
"""

import argparse
import itertools
import json
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tests.support.model_server import ModelServer, call, calls, say
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis

LEASE_SECONDS = 4
WORKERS = 2
CONCURRENCY = ("--concurrency", "40")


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
    def __init__(self, site: ProbeSite, redis: Redis, runs: int, seed: int) -> None:
        self.site, self.redis = site, redis
        self.random = random.Random(seed)
        self.plans = [
            {
                "marker": f"m{n}",
                "pause": round(self.random.uniform(0, 0.6), 2),
                "yes": self.random.random() < 0.8,
            }
            for n in range(runs)
        ]
        self.approved_at: dict[str, float] = {}
        self.faults: Counter[str] = Counter()
        self.over = threading.Event()

    def play(self, seconds: float) -> None:
        with ThreadPoolExecutor(3) as pool:
            jobs = [pool.submit(job) for job in (self.submit, self.decide, self.break_things)]
            until = time.monotonic() + seconds
            finished = "SELECT count(*) FROM steward_run WHERE finished_at IS NOT NULL"
            while self.site.sql(finished)[0][0] < len(self.plans) and time.monotonic() < until:
                if any(job.done() and job.exception() for job in jobs):
                    break
                time.sleep(0.5)
            self.over.set()
        for job in jobs:
            job.result()

    def submit(self) -> None:
        for plan in self.plans:
            self.site.ask(json.dumps(plan))
            if self.over.wait(0.15):  # spread out, so that the faults find runs at every stage
                return

    def decide(self) -> None:
        verdicts = {plan["marker"]: plan["yes"] for plan in self.plans}
        while not self.over.wait(0.3):
            for approval in self.site.api.get("/api/v1/approvals/").json()["results"]:
                marker = approval["arguments"]["marker"]
                if verdicts[marker]:
                    self.approved_at.setdefault(marker, time.time())
                verb = "approve" if verdicts[marker] else "reject"
                self.site.api.post(f"/api/v1/approvals/{approval['id']}/{verb}/").raise_for_status()

    def break_things(self) -> None:
        faults = ["kill", "redis", "kill", "freeze", "kill", "redis", "sigterm"]
        rounds = (self.random.sample(faults, len(faults)) for _ in itertools.count())
        for fault in itertools.chain(["kill", "redis"], itertools.chain.from_iterable(rounds)):
            if self.over.wait(self.random.uniform(1, 4)):
                return
            self.faults[fault] += 1
            worker = self.random.choice(self.site.live_workers())
            if fault == "redis":
                self.redis.kill()
                time.sleep(self.random.uniform(0, 1))
                self.redis.start()
            elif fault == "freeze":
                worker.send_signal(signal.SIGSTOP)
                time.sleep(LEASE_SECONDS + 2)
                worker.send_signal(signal.SIGCONT)
            else:
                worker.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGTERM)
                worker.wait(60)
            self.site.ready_workers(WORKERS, *CONCURRENCY)

    def count(self) -> tuple[dict[str, int], dict[str, int]]:
        """What must be zero, and what else happened."""
        site, markers = self.site, [plan["marker"] for plan in self.plans]
        bookings, traces = Counter(site.bookings()), site.traces()
        traced = Counter((kind, marker) for kind, marker, _ in traces)
        statuses = dict(site.sql("SELECT status, count(*) FROM steward_run GROUP BY status"))
        rows = site.sql("SELECT key, input FROM steward_step WHERE status = 'unknown'")
        unknown = {(tool, json.loads(text)["arguments"]["marker"]) for tool, text in rows}
        due = [("notify", marker) for marker in markers] + [("send", marker) for marker in self.approved_at]
        violations = {
            "runs lost, stuck or failed": len(markers) - statuses.get("succeeded", 0),
            "writes missing": sum(bookings[marker] == 0 for marker in markers),
            "writes doubled": sum(count > 1 for count in bookings.values()),
            "externals doubled": sum(n > 1 for (kind, _), n in traced.items() if kind in ("send", "notify")),
            "externals unapproved": sum(
                kind == "send" and at < self.approved_at.get(marker, float("inf"))
                for kind, marker, at in traces
            ),
            "externals missing and not listed as unknown": sum(
                not traced[d] and d not in unknown for d in due
            ),
        }
        timed_out = "SELECT count(*) FROM steward_step WHERE key = 'book' AND error_code = 'timeout'"
        interrupted = "SELECT count(*) FROM steward_step WHERE error_code = 'interrupted'"
        return violations, {
            "runs": len(markers),
            **{f"faults: {name}": count for name, count in sorted(self.faults.items())},
            "model calls interrupted": site.sql(interrupted)[0][0],
            "writes rolled back and run again": sum(traced["book", marker] - 1 for marker in markers),
            "writes that timed out and were asked for again": site.sql(timed_out)[0][0],
            "externals listed as unknown": len(unknown),
        }


def run_chaos(runs: int, seed: int) -> tuple[dict[str, int], dict[str, int]]:
    with (
        ModelServer() as model,
        Redis() as redis,
        Postgres() as postgres,
        ProbeSite(model, lease=LEASE_SECONDS, redis=redis, postgres=postgres) as site,
    ):
        model.respond = model_turn
        site.ready_workers(WORKERS, *CONCURRENCY)
        chaos = Chaos(site, redis, runs, seed)
        chaos.play(seconds=120 + runs)
        violations, facts = chaos.count()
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
