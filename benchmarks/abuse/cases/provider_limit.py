"""300 runs meet a provider that serves 20 calls at once and answers 429 to the rest. No limit is set."""

import time

from benchmarks.abuse import Check, Stage
from benchmarks.abuse.cases._many_runs import PEOPLE, RUNS, ask_and_wait
from tests.support.crowded_model import Crowded

WORKERS = 2
AT_ONCE, ANSWER_SECONDS = 20, 2
_keys: list[str] = []


def prepare(stage: Stage) -> None:
    _keys[:] = stage.keys(PEOPLE)


def abuse(stage: Stage) -> list[Check]:
    stage.model.respond = provider = Crowded(AT_ONCE, ANSWER_SECONDS)
    start, least = time.monotonic(), RUNS / AT_ONCE * ANSWER_SECONDS
    return [
        *ask_and_wait(stage, _keys),
        ("Requests that got a 429", provider.refused, "<=", RUNS / 5),
        (
            "Time taken, against the least that the provider allows",
            (time.monotonic() - start) / least,
            "<=",
            1.5,
        ),
    ]
