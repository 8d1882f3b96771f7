"""The scores of a test run, and one or two runs laid out case by case."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from agents.features.evals.checks import call_text, describe
from agents.features.evals.models import EvalResult, EvalRun
from agents.models.money import money_text


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Share":
        listed = list(outcomes)
        return cls(sum(listed), len(listed))

    def __str__(self) -> str:
        if not self.total:
            return "–"
        percent = round(100 * self.count / self.total)
        if 0 < self.count < self.total:  # one failure in a thousand must not read as 100%
            percent = min(99, max(1, percent))
        return _("%(count)d of %(total)d (%(percent)d%%)") % (vars(self) | {"percent": percent})


def dollars(amounts: Sequence[Decimal | None], estimated: bool = False) -> str:
    known = [amount for amount in amounts if amount is not None]
    if len(known) < len(amounts):
        return _("unknown")
    text = f"${money_text(sum(known, Decimal(0)))}"
    return _("%s (estimated)") % text if estimated else text


def problems(result: EvalResult) -> list[str]:
    error = [f"{result.error_code}: {result.error_message}"] if result.status == "error" else []
    return error + [describe(check) for check in result.checks if not check["passed"]]


def tool_troubles(result: EvalResult) -> list[str]:
    """The calls that went wrong. They may explain a failure, or make a pass doubtful."""
    found = []
    for call in result.calls:
        if "error" in call:
            text = _("%(tool)s returned an error")
            found.append(text % call + (f": {call['error']}" if call["error"] else "."))
        elif call.get("not_recorded") == "read":
            text = _("%(tool)s: no result is recorded for these arguments, so the model got an error.")
            found.append(text % call)
        elif "not_recorded" in call:
            text = _("%(tool)s: no result is recorded for these arguments, so the model was told to go on.")
            found.append(text % call)
    return found


def _had_tool_error(result: EvalResult) -> bool:
    return any("error" in call or call.get("not_recorded") == "read" for call in result.calls)


def source_of_results(result: EvalResult) -> str:
    suite, recording = result.suite, result.expected.get("recording")
    if suite.live or not recording:
        user = suite.user.get_username() if suite.user else _("the site")
        return _("Tools ran live, with the rights of %s.") % user
    text = _("Recorded tool results were replayed.")
    wanted = {*suite.spec["allowed_tools"], *(f"ask_{name}" for name in suite.spec["delegates"])}
    if withheld := ", ".join(sorted(wanted - set(recording["tools"]))):
        text += " " + _("Not offered, because the case does not list them: %s.") % withheld
    return text


@dataclass(frozen=True)
class Scores:
    results: Sequence[EvalResult]

    @property
    def done(self) -> int:
        return sum(result.status in (*EvalResult.SCORED, "cancelled") for result in self.results)

    @cached_property
    def scored(self) -> list[EvalResult]:
        return [result for result in self.results if result.status in EvalResult.SCORED]

    @property
    def passed(self) -> Share:
        return Share.of(result.status == "passed" for result in self.scored)

    @property
    def status(self) -> EvalResult.Status:
        """Of one case over all its attempts: the first of these that any attempt has."""
        order = ("failed", "error", *EvalResult.UNDER_WAY, "pending", "cancelled", "passed")
        return EvalResult.Status(min((result.status for result in self.results), key=order.index))

    @property
    def had_tool_error(self) -> bool:
        return any(map(_had_tool_error, self.results))

    @property
    def right_tool(self) -> Share:
        return Share.of(
            {call["tool"] for call in result.expected["calls"]} <= {call["tool"] for call in result.calls}
            for result in self._chose
            if result.expected["calls"]
        )

    @property
    def needless_tool(self) -> Share:
        return Share.of(bool(result.calls) for result in self._chose if result.expected["no_tool"])

    @property
    def _chose(self) -> list[EvalResult]:
        """An outage before the model's first move says nothing about its choice of tools."""
        return [result for result in self.scored if result.seconds is not None or result.calls]

    @property
    def attempts(self) -> list[dict[str, Any]]:
        """Those that have begun, with their checks and calls in words."""
        return [
            {
                "result": result,
                "checks": [(check["passed"], describe(check)) for check in result.checks],
                "calls": [call_text(call) for call in result.calls],
                "troubles": tool_troubles(result),
                "source": source_of_results(result) if result.run_id else "",
            }
            for result in self.results
            if result.run_id or result.status in EvalResult.SCORED
        ]

    @property
    def latency(self) -> str:
        seconds = [result.seconds for result in self.scored if result.seconds is not None]
        if not seconds:
            return "–"
        times = {"median": statistics.median(seconds), "slowest": max(seconds)}
        return _("median %(median).1f s, slowest %(slowest).1f s") % times

    def figures(self) -> dict[str, str]:
        estimated = any(result.estimated for result in self.results)
        replayed = Share.of("recording" in each.expected and not each.suite.live for each in self.results)
        verdicts = Share.of(result.verdict["passed"] for result in self.scored if result.verdict)
        return {
            _("Pass rate"): str(self.passed),
            _("Errors"): str(sum(result.status == "error" for result in self.results)),
            _("Attempts with a tool error"): str(Share.of(map(_had_tool_error, self.scored))),
            _("Replayed from recorded results"): str(replayed),
            _("Right tool chosen"): str(self.right_tool),
            _("Tool called needlessly"): str(self.needless_tool),
            _("Rubrics met (model-judged)"): str(verdicts),
            _("Cost"): dollars([result.cost for result in self.results], estimated),
            _("Cost of judging"): dollars([result.judge_cost for result in self.results], estimated)
            if any(result.expected["rubric"] for result in self.results)
            else "–",
            _("Latency"): self.latency,
        }


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[Scores]  # one for each suite, empty where the suite did not have the case

    @property
    def sample(self) -> EvalResult:
        return next(cell.results[0] for cell in self.cells if cell.results)

    @property
    def model_judged(self) -> bool:
        return any(cell.results[0].expected["rubric"] for cell in self.cells if cell.results)

    @property
    def change(self) -> str:
        """How the first of two suites did, measured by the second."""
        if len(self.cells) != 2 or not all(cell.scored for cell in self.cells):
            return ""
        first, second = self.cells
        if first.results[0].expected != second.results[0].expected:
            return _("the case was edited in between")
        lead = first.passed.count * second.passed.total - second.passed.count * first.passed.total
        return _("better") if lead > 0 else _("worse") if lead < 0 else ""


class Report:
    def __init__(self, suites: Sequence[EvalRun]) -> None:
        self.suites = suites
        self.scores = [Scores(list(suite.results.all())) for suite in suites]

    def figures(self) -> list[tuple[str, list[str]]]:
        columns = [scores.figures() for scores in self.scores]
        return [(label, [column[label] for column in columns]) for label in columns[0]]

    def rows(self) -> list[Row]:
        cases: dict[str, list[list[EvalResult]]] = {}
        for column, scores in enumerate(self.scores):
            for result in scores.results:
                cases.setdefault(result.expected["name"], [[] for _suite in self.suites])[column].append(
                    result
                )
        return [Row(name, [Scores(cell) for cell in cells]) for name, cells in cases.items()]
