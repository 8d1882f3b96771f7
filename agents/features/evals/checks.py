"""Compares what an agent did with what a case expects. No database, no model."""

from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from django.utils.translation import gettext as _

from agents.definitions.structured import Format
from agents.errors import Invalid
from agents.features.evals.matching import found_in
from agents.features.evals.models import EvalResult
from tools.plumbing import jsontext

Check = dict[str, Any]


def check(kind: str, subject: str, passed: bool, detail: str = "") -> Check:
    return {"kind": kind, "subject": subject, "passed": passed, "detail": detail}


def describe(check: Check) -> str:
    labels = {
        "calls": _("Calls %(subject)s"),
        "no_tool": _("Calls no tool"),
        "contains": _("Contains “%(subject)s”"),
        "omits": _("Omits “%(subject)s”"),
        "cites": _("Cites “%(subject)s”"),
        "matches": _("Matches %(subject)s"),
        "schema": _("Fits the schema"),
        "rubric": _("Model-judged: %(subject)s"),
    }
    return labels[check["kind"]] % check + (f" — {check['detail']}" if check["detail"] else "")


def call_text(call: dict[str, Any]) -> str:
    return f"{call['tool']} {jsontext.dumps(call['arguments'])}" if call.get("arguments") else call["tool"]


def fits(expected: Any, actual: Any) -> bool:
    """Keys that are not expected may have any value, and a number equals its text."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            k in actual and fits(v, actual[k]) for k, v in expected.items()
        )
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(fits, expected, actual))
    if isinstance(expected, bool) or isinstance(actual, bool):
        return expected is actual
    if isinstance(expected, int | float | Decimal) or isinstance(actual, int | float | Decimal):
        try:
            return Decimal(str(expected)) == Decimal(str(actual))
        except InvalidOperation:
            return False
    return bool(expected == actual)


def mechanical_checks(result: EvalResult) -> Iterator[Check]:
    """All but the rubric."""
    expected, answer = result.expected, result.answer
    made = _("called %s") % "; ".join(map(call_text, result.calls)) if result.calls else _("called nothing")
    met = _met(len(expected["calls"]), [call["meets"] for call in result.calls])
    for index, call in enumerate(expected["calls"]):
        yield check("calls", call_text(call), index in met, "" if index in met else made)
    if expected["no_tool"]:
        yield check("no_tool", "", not result.calls, made if result.calls else "")
    for phrase in expected["contains"]:
        yield check("contains", phrase, _folded(phrase) in _folded(answer))
    for phrase in expected["omits"]:
        yield check("omits", phrase, _folded(phrase) not in _folded(answer))
    for name in expected.get("cites", ()):
        is_cited = any(_folded(name) in map(_folded, source.values()) for source in result.cited)
        instead = (
            _("cited %s") % "; ".join(each["document"] for each in result.cited)
            if result.cited
            else _("cited nothing")
        )
        yield check("cites", name, is_cited, "" if is_cited else instead)
    if pattern := expected["matches"]:
        try:
            yield check("matches", pattern, found_in(answer, pattern))
        except TimeoutError:
            yield check("matches", pattern, False, _("the pattern took too long, so make it simpler"))
    if expected["schema"]:
        try:
            Format(expected["schema"]).read(answer if result.data is None else jsontext.dumps(result.data))
        except (ValueError, Invalid) as problem:
            yield check("schema", "", False, str(problem))
        else:
            yield check("schema", "", True)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _met(count: int, meets: Sequence[Sequence[int]]) -> set[int]:
    """Each expected call needs a call of its own. One that could use another gives way."""
    taken: dict[int, int] = {}

    def place(expected: int, tried: set[int]) -> bool:
        for call, candidates in enumerate(meets):
            if expected in candidates and call not in tried:
                tried.add(call)
                if call not in taken or place(taken[call], tried):
                    taken[call] = expected
                    return True
        return False

    return {expected for expected in range(count) if place(expected, set())}
