"""Reading one of the host's rows for an agent, and writing its output back.

A *mapping* is `{field of the row: key of the agent's output}`. When someone sets one up:

    records.writable(model)                     # the fields to offer, by name
    records.problems(model, mapping, agent)     # sentences for a form; none if the mapping can work

To start a run:

    source = records.Source.for_user(model, user)
    record = source.read(key)                   # None if it is gone, or the user may not view it
    request = records.request_for(agent, "Sort this ticket.", record, mapping=mapping, via="trigger")
    snapshot = record.snapshot(mapping)         # JSON; store it, and the mapping, beside the run

Once that run has succeeded:

    result = records.propose(source, key, mapping, snapshot, run.data)      # writes nothing
    result = records.apply(source, key, mapping, snapshot, run.data, by="the trigger triage", run=run.pk)

Both give a `Result`, and raise only if the database is away. To write exactly once, call `apply` in the
transaction that marks your own row as done. A snapshot and a result hold the row's text, so remove them
no later than retention removes the run's.

The names load on first use, because this package is imported before Django is ready. So write
`from agents.features import records`, and use its names inside functions if your module is a `models.py`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agents.features.records.asking import request_for
    from agents.features.records.mappings import problems, writable
    from agents.features.records.reading import Record, Source
    from agents.features.records.results import Change, Result
    from agents.features.records.writing import apply, propose

_EXPORTS = {
    "asking": ["request_for"],
    "mappings": ["problems", "writable"],
    "reading": ["Record", "Source"],
    "results": ["Change", "Result"],
    "writing": ["apply", "propose"],
}

__all__ = [
    "Change",
    "Record",
    "Result",
    "Source",
    "apply",
    "problems",
    "propose",
    "request_for",
    "writable",
]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
