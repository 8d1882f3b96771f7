import time
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.utils import timezone

from agents import engine
from agents.conf import conf
from agents.engine import RunThreads, keeper
from agents.errors import StewardError
from agents.features.evals import progress, suites
from agents.features.evals.junit import junit_xml
from agents.features.evals.models import EvalCase, EvalResult, EvalRun
from agents.features.evals.report import Report, Scores, problems, tool_troubles
from agents.management.accounts import find_user
from agents.management.terminal import inert
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.runs.control import worker_is_alive
from agents.services.site.setup import DEMO_NOTICE, demo_is_active

HELP = "Run the saved tests of agents. Exits with 1 if a test fails, and with 2 if they cannot be run."
FAILED, CANNOT_RUN, INTERRUPTED = 1, 2, 130
POLL_SECONDS = 0.25
QUIET_POLLS = 12  # after so many without news, it looks for lost and parked runs anyway


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("agents", nargs="*", metavar="AGENT", help="default: every agent that has cases")
    add("--case", action="append", default=[], metavar="NAME", help="only this case; can be repeated")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--version", default="published", metavar="N", help="default: the published one")
    which.add_argument("--draft", action="store_true", help="test the agent's draft")
    add("--preset", default="", help="use this preset instead of the agent's")
    add("--against-version", metavar="N", help="compare with this version: a number, published or draft")
    add("--against-preset", metavar="PRESET", help="compare with this preset")
    add("--judge-preset", default="", metavar="PRESET", help="for rubrics; default: the active preset")
    add("--repeat", type=int, default=1, metavar="N", help="run each case N times")
    add("--parallel", type=int, default=4, metavar="N", help="cases at once; default: 4")
    add("--user", help="run every case live as this user; default: replay, as the first superuser")
    add("--min-pass-rate", type=float, default=100, metavar="PERCENT", help="default: 100")
    add("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")


def handle(command: BaseCommand, **options: Any) -> None:
    try:
        groups = _prepare(options)
        _write_junit(options["junit"], [])  # finds a bad path before anything is paid for
    except (StewardError, CommandError) as error:
        raise CommandError(str(error), returncode=CANNOT_RUN) from None
    if demo_is_active() and not options["preset"]:
        command.stderr.write(DEMO_NOTICE, style_func=str)

    started: list[EvalRun] = []
    short = []
    try:
        for group in groups:
            for prepared in group:  # one after the other, so that neither slows the other down
                started.append(prepared.start())
                _watch(command, prepared.suite)
            report = Report([prepared.suite for prepared in group])
            command.stdout.write(inert(_table(report)))
            tested = report.scores[0]
            if len(tested.scored) < len(tested.results):
                short.append(f"{report.suites[0].agent} was cancelled.")
            elif 100 * tested.passed.count < options["min_pass_rate"] * tested.passed.total:
                short.append(f"{report.suites[0].agent} passed {tested.passed}.")
    except KeyboardInterrupt:
        for suite in started:
            suites.cancel(Actor(SITE), suite)
        raise CommandError("Cancelled.", returncode=INTERRUPTED) from None
    finally:
        _write_junit(options["junit"], started)
    if short:
        raise CommandError(" ".join(short), returncode=FAILED)


def _prepare(options: dict[str, Any]) -> list[list[suites.Prepared]]:
    if not 0 <= options["min_pass_rate"] <= 100:
        raise CommandError("--min-pass-rate is a percentage, from 0 to 100.")
    cases = EvalCase.objects.filter(**{"name__in": options["case"]} if options["case"] else {"active": True})
    agents = options["agents"] or sorted(set(cases.values_list("agent", flat=True)))
    if not agents:
        raise CommandError("There are no such test cases. Add some in the admin, or import them.")
    shared = {name: options[name] for name in ("preset", "judge_preset", "repeat", "parallel")}
    shared |= {"cases": options["case"], "user": find_user(options["user"]), "live": bool(options["user"])}
    version = "draft" if options["draft"] else options["version"]
    plans = [suites.Plan(agent=agent, version=version, **shared) for agent in agents]
    other = options["against_version"], options["against_preset"]
    return [[suites.prepare(Actor(SITE), each) for each in plan.against(*other)] for plan in plans]


def _watch(command: BaseCommand, suite: EvalRun) -> None:
    total, seen, pool = suite.results.count(), set[int](), RunThreads(suite.parallel, reserve=False)
    command.stderr.write(f"Testing {suite}", style_func=str)
    under_way = suite.results.filter(status__in=EvalResult.UNDER_WAY).values_list("pk", "status")
    while True:
        before = list(under_way.all())
        progress.advance(suite.pk)
        if not EvalRun.objects.filter(pk=suite.pk).exists():
            raise CommandError("The test run was deleted.", returncode=CANNOT_RUN)
        suite.refresh_from_db()
        for result in suite.results.filter(status__in=EvalResult.SCORED).exclude(pk__in=seen):
            seen.add(result.pk)
            line = f"[{len(seen)}/{total}] {result.status:6} {result.expected['name']}"
            command.stderr.write(inert(line), style_func=str)
        if suite.finished_at:
            return
        if not (conf.REDIS_URL and worker_is_alive()):  # then the runs are driven here
            engine.recover_abandoned(keeper.held)
            for run in progress.active_runs(suite.pk).filter(status="queued", run_after__lte=timezone.now()):
                pool.submit(run.pk)
        for _poll in range(QUIET_POLLS):
            time.sleep(POLL_SECONDS)
            if list(under_way.all()) != before:
                break


def _table(report: Report) -> str:
    lines = [[report.suites[0].agent, *(suite.variant for suite in report.suites), ""]]
    details: dict[str, None] = {}
    for row in report.rows():
        name = row.name + (" (model-judged)" if row.model_judged else "")
        lines.append([name, *map(_cell, row.cells), row.change])
        for suite, cell in zip(report.suites, row.cells, strict=True):
            place = f"{row.name} [{suite.variant}]" if len(report.suites) > 1 else row.name
            for result in cell.results:
                details |= {f"{place}: {text}": None for text in (*problems(result), *tool_troubles(result))}
    lines += [[""] * len(lines[0]), *([label, *values, ""] for label, values in report.figures())]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join(["", *details, *[""] * bool(details), *table])


def _cell(scores: Scores) -> str:
    return str(scores.passed) if len(scores.results) > 1 else scores.status.value


def _write_junit(path: Path | None, started: Sequence[EvalRun]) -> None:
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(junit_xml(started))
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.", returncode=CANNOT_RUN) from None
