"""One person's 200 runs each call a write of one second, all at once and with every default."""

import threading
from typing import Any

from benchmarks.abuse import Check, Stage
from benchmarks.abuse.cases._waiting import succeeded
from tests.support.model_server import call, hold, say

RUNS = 200


def abuse(stage: Stage) -> list[Check]:
    site, together = stage.site, threading.Event()

    def model_turn(body: dict[str, Any]) -> Any:
        last = body["messages"][-1]
        if last["role"] == "tool":
            return say("Booked.")
        return hold(call("book", marker=last["content"], pause=1), until=together)

    stage.model.respond = model_turn
    for number in range(RUNS):
        site.ask(f"booking-{number}")
    together.set()
    return [
        ("Runs that succeeded", succeeded(stage, "probe"), ">=", RUNS),
        ("Writes that were committed", len(set(site.bookings())), ">=", RUNS),
        ("Writes that were begun", len(site.traces()), "<=", RUNS),
    ]
