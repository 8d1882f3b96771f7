"""Twenty people start 100 runs each at once, and listen to each."""

from benchmarks.abuse import Check, Stage
from benchmarks.abuse.cases._burst import burst

keys: list[str] = []


def prepare(stage: Stage) -> None:
    keys[:] = stage.keys(20)


def abuse(stage: Stage) -> list[Check]:
    return burst(stage, 2000, keys)
