"""Plays one abuse, and judges it."""

import json
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from benchmarks.abuse.bystander import REQUESTS, Sample, bystander_of, median
from benchmarks.abuse.memory_cap import MemoryCap
from benchmarks.abuse.stage import Check, Stage
from benchmarks.reference import ADD_BUDGET, MODEL
from tests.support.model_server import ModelServer, say
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis

MEMORY_MB = 1500
WARM_UP_SECONDS, ALONE_SECONDS = 3, 8
SLOWDOWN = 3
FEWEST_SAMPLES = 3 * len(REQUESTS)


@contextmanager
def _stage(case: ModuleType) -> Iterator[Stage]:
    env = {"OPENAI_MODEL": MODEL, "STEWARD_SETTINGS": json.dumps(getattr(case, "SETTINGS", {}))}
    with (
        ModelServer(flavour=None) as model,
        Redis() as redis,
        Postgres(durable=True) as postgres,
        ProbeSite(model, redis=redis, postgres=postgres, env=env | getattr(case, "ENV", {})) as site,
    ):
        model.respond = say("Done.")
        site.shell(ADD_BUDGET)
        site.ready_workers(getattr(case, "WORKERS", 1))
        yield Stage(site, model, redis, postgres)


def play(case: ModuleType, show_logs: bool = False) -> list[Check]:
    with (
        _stage(case) as stage,
        bystander_of(stage) as bystander,
        MemoryCap(stage.site, getattr(case, "MEMORY_MB", MEMORY_MB)) as cap,
    ):
        if hasattr(case, "prepare"):
            case.prepare(stage)
        for seconds in (WARM_UP_SECONDS, ALONE_SECONDS):
            with bystander.working() as alone:
                time.sleep(seconds)
        with bystander.working() as beside:
            try:
                checks = list(case.abuse(stage))
            except Exception:
                traceback.print_exc()
                checks = [("Errors in the abuse's own script", 1, "<=", 0)]
        if show_logs:
            print(stage.site.logs(), file=sys.stderr)
    return [*checks, *_judge(alone, beside), ("The site's peak memory, MB", cap.peak, "<=", cap.megabytes)]


def _judge(alone: list[Sample], beside: list[Sample]) -> Iterator[Check]:
    failed = [sample for sample in alone + beside if sample.problem]
    for sample in failed[:5]:
        print(f"The bystander's {sample.kind} failed after {sample.seconds:.1f} s: {sample.problem}")
    yield "The bystander's requests during the abuse", len(beside), ">=", FEWEST_SAMPLES
    yield "The bystander's requests that failed", len(failed), "<=", 0
    for kind in REQUESTS:
        before, during = median(alone, kind), median(beside, kind)
        worst = max((sample.seconds for sample in beside if sample.kind == kind), default=0)
        times = f"{during * 1000:.0f} against {before * 1000:.0f} ms, at worst {worst:.1f} s"
        yield f"The bystander's {kind} ({times})", during / before, "<=", SLOWDOWN
