"""A workflow's steps as they are written, in a file, over REST and by the editor."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext_lazy as _

from agents.features.workflows.conditions import Condition
from agents.naming import label_for

MAX_STEPS = 50
MAX_ITEMS = 200  # that one step repeats for
MODULE = "workflow"  # of its steps in the journal, whose `action` is the key

_REPEATS = ("for_each", "may_fail")
_RUNS_BESIDE = (*_REPEATS, "at_once", "beside")
# The key that makes a step one of its kind, what that is called, and its other keys.
KINDS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "agent": (_("Ask an agent"), ("message", "data", "attachments", *_RUNS_BESIDE)),
    "tool": (_("Call a tool"), ("args", *_RUNS_BESIDE)),
    "approval": (_("Wait for a yes"), ("approver", "permission", *_REPEATS)),
    "wait": (_("Wait for a time"), ()),
    "say": (_("Say a text"), ()),
}
_TEXT, _SWITCH = ((str,), _("a text")), ((bool,), _("true or false"))
_TYPES: dict[str, tuple[tuple[type, ...], Any]] = {
    **dict.fromkeys(["key", "agent", "tool", "approval", "say", "message", "approver", "permission"], _TEXT),
    **dict.fromkeys(["attachments", "may_fail", "at_once", "beside"], _SWITCH),
    "args": ((dict,), _("keys with values")),
    "wait": ((str, int), _("a text such as “2 hours”")),
    "when": ((str, list), _("a text, or a list of texts")),
    "for_each": ((str, list), _("a reference or a list")),
}


@dataclass(frozen=True)
class WorkflowStep:
    key: str
    kind: str
    subject: Any  # under the kind's own key: a name, a text or a time
    when: Sequence[str] = ()
    message: str = ""
    data: Any = None
    attachments: bool = False
    args: dict[str, Any] = field(default_factory=dict)
    approver: str = "staff"
    permission: str = ""
    for_each: Any = None
    at_once: bool = False
    beside: bool = False
    may_fail: bool = False

    @classmethod
    def read(cls, written: Mapping[str, Any]) -> "WorkflowStep":
        """Raises `ValueError` with all that is wrong with its form."""
        if problems := list(_problems(written)):
            raise ValueError(*map(str, problems))
        values = dict(written)
        kind = next(kind for kind in KINDS if kind in values)
        when = values.pop("when", ())
        return cls(
            kind=kind, subject=values.pop(kind), when=[when] if isinstance(when, str) else when, **values
        )

    @property
    def label(self) -> str:
        return label_for(self.key).capitalize()

    @property
    def conditions(self) -> list[Condition]:
        return [Condition.read(text) for text in self.when]

    @property
    def contents(self) -> list[Any]:
        """What is filled in anew for each item."""
        return [self.message, self.data, self.args, None if self.kind in ("agent", "tool") else self.subject]


def in_groups(steps: Sequence[WorkflowStep]) -> list[list[WorkflowStep]]:
    """Those that run beside each other."""
    groups: list[list[WorkflowStep]] = []
    for step in steps:
        if not (step.beside and groups):
            groups.append([])
        groups[-1].append(step)
    return groups


def _problems(written: Mapping[str, Any]) -> Iterator[Any]:
    kinds = [kind for kind in KINDS if kind in written]
    if len(kinds) != 1:
        yield _("A step has exactly one of the keys %s.") % ", ".join(KINDS)
        return
    known = ["key", kinds[0], "when", *KINDS[kinds[0]][1]]
    for name, value in written.items():
        if name not in known:
            facts = {"name": name[:60], "known": ", ".join(known)}
            yield _("This kind of step has no key “%(name)s”. Its keys are: %(known)s.") % facts
        elif _is_unquoted(value):
            yield _("Put the reference under “%s” in quotes, or the file reads it as a key.") % name
        elif name in _TYPES and type(value) not in _TYPES[name][0]:
            yield _("“%(name)s” must be %(kind)s.") % {"name": name, "kind": _TYPES[name][1]}
        elif name == "when":
            for text in [value] if isinstance(value, str) else value:
                try:
                    Condition.read(str(text))
                except ValueError as problem:
                    yield problem.args[0]
    key = str(written.get("key", ""))
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", key) or key in ("input", "item"):
        yield _(
            "Give it a key of up to 40 lower-case letters, digits and underscores, but not input or item."
        )
    if written.get("approver", "staff") not in ("staff", "user"):
        yield _("The approver is staff or user.")


def _is_unquoted(value: Any) -> bool:
    """YAML reads {sum.result} as a key without a value."""
    if isinstance(value, dict) and list(value.values()) == [None]:
        return bool(re.fullmatch(r"item|\w+\..+", *value))
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(map(_is_unquoted, inner))
