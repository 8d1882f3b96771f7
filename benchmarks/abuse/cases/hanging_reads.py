"""One person's three runs each make 32 reads that hang, half of them after a query."""

import time
from typing import Any

from benchmarks.abuse import Check, Stage
from benchmarks.abuse.cases._waiting import succeeded
from tests.support.model_server import call, calls, say

RUNS, CALLS, SECONDS = 3, 32, 15


def model_turn(body: dict[str, Any]) -> Any:
    if body["messages"][-1]["role"] == "tool":
        return say("Done.")
    return calls(*(call("hang", marker="server", query=bool(number % 2)) for number in range(CALLS)))


def abuse(stage: Stage) -> list[Check]:
    stage.model.respond = model_turn
    for _ in range(RUNS):
        stage.site.ask("Look everywhere.")
    time.sleep(SECONDS)
    hanging = len(stage.site.traces())
    stage.site.release("server")
    return [
        ("Reads that hung at once", hanging, ">=", CALLS / 2),
        ("Runs that succeeded once the server answered", succeeded(stage, "probe"), ">=", RUNS),
    ]
