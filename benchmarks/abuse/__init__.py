"""Runs each abuse on a site of its own, beside a bystander and under a cap on memory.

python -m benchmarks.abuse [NAME ...]

An abuse is one module in `cases`, found by its name. It defines:

    def abuse(stage: Stage) -> list[Check]    does the harm, and returns what must hold of it
    def prepare(stage: Stage) -> None         optional: runs first, and is not measured

It may also set `SETTINGS` (for `STEWARD`), `ENV` (more variables), `WORKERS` (default 1) and `MEMORY_MB`.
An abuse must last some seconds, so that the bystander meets it. `Stage.repeat` stretches a quick one.
"""

from benchmarks.abuse.stage import Check, Stage

__all__ = ["Check", "Stage"]
