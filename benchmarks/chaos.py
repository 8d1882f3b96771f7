"""Drives runs with all three effects while workers, Redis and PostgreSQL fail, then counts the side effects.

python -m benchmarks.chaos [--runs 1000] [--seed 1] [--triggers]

The seed fixes what each run does, who is approved or cancelled, and the order and timing of the faults.
With --triggers, new rows and schedules start the runs, and their firings and write-backs are counted.
"""

import argparse
import json
import queue
import sys
import time
from contextlib import suppress
from typing import Any

from benchmarks.chaos_audit import Plan, audit
from benchmarks.chaos_faults import Faults, failing_site
from benchmarks.chaos_triggers import run_triggers
from tests.support.model_server import call, calls, say

WORKERS = 2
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
    def __init__(self, faults: Faults, runs: int) -> None:
        self.site, self.over, dice = faults.site, faults.over, faults.random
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

    def is_done(self) -> bool:
        query = "SELECT count(*) FROM steward_run WHERE root_id IS NULL AND finished_at IS NOT NULL"
        return self.site.sql(query)[0][0] >= len(self.plans)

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


def run_chaos(runs: int, seed: int) -> tuple[dict[str, int], dict[str, int]]:
    with failing_site(model_turn, WORKERS, seed) as faults:
        site, chaos = faults.site, Chaos(faults, runs)
        faults.play([chaos.submit, chaos.decide, chaos.cancel], chaos.is_done, seconds=120 + runs)
        violations, facts = audit(site, chaos.plans)
        facts |= faults.facts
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
    parser.add_argument("--triggers", action="store_true")
    given = parser.parse_args()
    violations, facts = (run_triggers if given.triggers else run_chaos)(given.runs, given.seed)
    for name, number in (facts | violations).items():
        print(f"{number:6}  {name}")
    return int(any(violations.values()))


if __name__ == "__main__":
    sys.exit(main())
