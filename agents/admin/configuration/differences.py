"""Settings, and the difference between two sets of them, in a form that people can read."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from django.db.models import Field, Model
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from tools.plumbing import jsontext

CONTEXT_LINES = 3
MAX_WORDS = 2000  # comparing words is quadratic, so a longer stretch is shown as replaced whole
LEAST_LIKENESS = 0.5  # below it, the words that two texts share by chance only make confetti


class Part(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    text: str


class Setting(NamedTuple):
    label: str
    parts: list[Part]


def listing(model: type[Model], values: dict[str, Any]) -> list[Setting]:
    return [
        Setting(capfirst(field.verbose_name), [Part("same", _text(field, values[field.name]) or "–")])
        for field in _fields(model, values)
        if field.name != "steps" or values["steps"]
    ]


def differences(model: type[Model], before: dict[str, Any], after: dict[str, Any]) -> list[Setting]:
    found = []
    for field in _fields(model, after):
        old, new = before.get(field.name), after[field.name]
        if old != new:
            texts = _text(field, old), _text(field, new)
            is_names = isinstance(new, list) and all(isinstance(item, str) for item in [*(old or ()), *new])
            parts = _compare_items(field, old or [], new) if is_names else _compare(*texts)
            found.append(Setting(capfirst(field.verbose_name), [part for part in parts if part.text]))
    return found


def _fields(model: type[Model], values: dict[str, Any]) -> list[Any]:
    fields = {field.name: field for field in model._meta.get_fields()}
    return [fields[key] for key in values if key in fields]


def _text(field: Field, value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return _("Yes") if value else _("No")
        case list() | tuple():
            return "".join(f"{jsontext.dumps(item) if isinstance(item, dict) else item}\n" for item in value)
        case dict():
            return jsontext.dumps(value, indent=2)
    return str(dict(field.flatchoices).get(value, value))


def _compare_items(field: Field, old: list[str], new: list[str]) -> Iterator[Part]:
    """What left the list and what joined it; both lists whole if only the order differs."""
    kept = set() if set(old) == set(new) else set(old) & set(new)
    yield Part("removed", _text(field, [item for item in old if item not in kept]))
    yield Part("added", _text(field, [item for item in new if item not in kept]))


def _compare(old: str, new: str) -> Iterator[Part]:
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for tag, start, end, other_start, other_end in SequenceMatcher(None, before, after).get_opcodes():
        removed, added = "".join(before[start:end]), "".join(after[other_start:other_end])
        if tag == "equal":
            yield from _folded(before[start:end])
        else:
            yield from _compare_words(removed, added)


def _folded(lines: Sequence[str]) -> list[Part]:
    count = len(lines) - 2 * CONTEXT_LINES
    if count < 2:
        return [Part("same", "".join(lines))]
    gap = Part("skipped", ngettext("%d unchanged line", "%d unchanged lines", count) % count)
    return [Part("same", "".join(lines[:CONTEXT_LINES])), gap, Part("same", "".join(lines[-CONTEXT_LINES:]))]


def _compare_words(old: str, new: str) -> Iterator[Part]:
    before, after = (re.findall(r"\s*\w+|\s*\S|\s+", text) for text in (old, new))
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    if max(len(before), len(after)) > MAX_WORDS or matcher.ratio() < LEAST_LIKENESS:
        yield from (Part("removed", old), Part("added", new))
        return
    for tag, start, end, other_start, other_end in matcher.get_opcodes():
        yield Part("same" if tag == "equal" else "removed", "".join(before[start:end]))
        if tag != "equal":
            yield Part("added", "".join(after[other_start:other_end]))
