"""One person starts 1,000 runs at once, and listens to each."""

from benchmarks.abuse import Check, Stage
from benchmarks.abuse.cases._burst import burst

keys: list[str] = []


def prepare(stage: Stage) -> None:
    keys[:] = stage.keys(1)


def abuse(stage: Stage) -> list[Check]:
    return burst(stage, 1000, keys)
