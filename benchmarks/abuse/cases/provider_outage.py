"""300 runs arrive while their provider answers 503 to everything for 15 seconds."""

import time
from typing import Any

from benchmarks.abuse import Check, Stage
from benchmarks.abuse.cases._many_runs import PEOPLE, ask_and_wait
from tests.support.model_server import fail, say

WORKERS = 2
OUTAGE_SECONDS = 15
_keys: list[str] = []


def prepare(stage: Stage) -> None:
    _keys[:] = stage.keys(PEOPLE)


def abuse(stage: Stage) -> list[Check]:
    over_at, refused = time.monotonic() + OUTAGE_SECONDS, []

    def respond(body: dict[str, Any]) -> Any:
        if time.monotonic() > over_at:
            return say("Done.", delay=1)
        refused.append(body)
        return fail(503)

    stage.model.respond = respond
    return [
        *ask_and_wait(stage, _keys),
        ("Requests a second during the outage", len(refused) / OUTAGE_SECONDS, "<=", 5),
        ("From its end to the last answer, s", time.monotonic() - over_at, "<=", 20),
    ]
