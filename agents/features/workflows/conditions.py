"""A step's condition, such as `{sum.result} > 100`. One that cannot be decided stops the run."""

import operator
import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.features.workflows.values import NOTHING, PATTERN, Reference, Unusable, fill

TESTS = {
    "=": _("is"),
    "!=": _("is not"),
    ">": _("is more than"),
    ">=": _("is at least"),
    "<": _("is less than"),
    "<=": _("is at most"),
    "contains": _("contains"),
    "is empty": _("is empty"),
    "is not empty": _("is not empty"),
}
_ORDERS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_FORM = re.compile(rf"{PATTERN}\s*(==?|!=|>=|<=|>|<|contains\b|is (?:not )?empty\Z)(.*)", re.DOTALL)
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class Condition(NamedTuple):
    subject: Reference
    test: str
    other: str  # as it was written, so its type can follow the subject's

    @classmethod
    def read(cls, text: str) -> "Condition":
        """Raises `ValueError`, which says how to write it."""
        if not (match := _FORM.fullmatch(text.strip())):
            hint = _("Write a condition as a reference, one of %s, and a value: {sum.result} > 100.")
            raise ValueError(hint % ", ".join(TESTS))
        condition = cls(Reference.of(match), match[3].replace("==", "="), match[4].strip())
        other = condition.other
        if not other and not condition.test.endswith("empty"):
            raise ValueError(_("The condition needs a value to compare with."))
        if re.search(rf"(?:\b(?:and|or)|&&|\|\|)\s*{PATTERN}", other, re.IGNORECASE):
            raise ValueError(_("Give each condition by itself. The step runs if all of them hold."))
        is_literal = not re.search(PATTERN, other)
        if condition.test in _ORDERS and is_literal and _number(other) is None and not moment(other):
            raise ValueError(_("“%s” is not a number such as 1200.50 or a date such as 2027-01-31.") % other)
        return condition

    def holds(self, scope: Mapping[str, Any]) -> bool:
        if self.test.endswith("empty"):
            value = self.subject._replace(optional=True).value_in(scope)
            is_empty = (value.strip() if isinstance(value, str) else value) in (NOTHING, None, "", [], {})
            return is_empty == (self.test == "is empty")
        value = self.subject.value_in(scope)
        other = fill(re.sub(r"""\A(["'])(.*)\1\Z""", r"\2", self.other), scope)
        if value is NOTHING or other is NOTHING:
            return self.test == "!="
        if self.test in _ORDERS:
            return _ORDERS[self.test](*self._both(value, other, _number, moment))
        if self.test != "contains":
            return self._is_same(value, other) == (self.test == "=")
        if isinstance(value, list):
            return any(self._is_same(item, other) for item in value)
        whole, part = self._both(value, other, _words)
        return part in whole

    def _is_same(self, value: Any, other: Any) -> bool:
        if value is None or other is None:
            return value is other
        readers: list[Any] = [_words, lambda each: each if isinstance(each, dict | list) else None]
        if any(isinstance(each, int | float | Decimal) for each in (value, other)):
            readers = [_truth, _number]
        first, second = self._both(value, other, *readers)
        return bool(first == second)

    def _both(self, value: Any, other: Any, *readers: Any) -> tuple[Any, Any]:
        for read in readers:
            if None not in (pair := (read(value), read(other))):
                return pair
        raise Unusable(f"{self.subject} has a value that cannot be compared with {self.other}.")


def moment(value: Any) -> datetime | None:
    """A date means the start of that day in the site's time zone."""
    if not (isinstance(value, str) and re.match(r"\s*[1-8]\d{3}-\d\d-\d\d", value)):
        return None
    try:
        read = datetime.fromisoformat(value.strip())
    except ValueError:
        return None
    return read if read.tzinfo else read.replace(tzinfo=timezone.get_default_timezone())


def _number(value: Any) -> Decimal | None:
    is_number = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?", str(value).strip())
    return Decimal(str(value)) if is_number else None


def _truth(value: Any) -> bool | None:
    return _TRUTHS.get(str(value).strip().lower())


def _words(value: Any) -> str | None:
    return value.strip().casefold() if isinstance(value, str) else None
