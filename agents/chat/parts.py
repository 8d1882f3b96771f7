"""The pieces that an answer is shown as.

A piece has the same `key` while it streams and once it is stored, so the page updates it in place.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agents.chat import markdown
from agents.models import Approval
from agents.reports.figures import exact, in_words, superseded
from agents.services.access import Actor
from agents.services.runs.describing import describe_approval
from tools.plumbing import jsontext

Part = dict[str, Any]

MAX_RESULT_CHARS = 4000


def prose_key(kind: str, calls_before: int) -> str:
    return f"{kind}-{calls_before}"


def prose(kind: str, calls_before: int, text: str) -> Part:
    """`kind` is "text" or "reasoning"."""
    if text.startswith(("{", "[")):  # structured output
        with suppress(ValueError):
            text = f"```json\n{jsontext.dumps(jsontext.parse(text), indent=2)}\n```"
    return {"type": kind, "key": prose_key(kind, calls_before), "html": markdown.render(text)}


def call(event: dict[str, Any]) -> Part:
    """From what `tool_call` and `tool_result` events hold. Only those who may see details have them."""
    part = {"type": "call", "key": f"call-{event['id']}", "label": event["label"]}
    part["status"] = event.get("status", "running")
    if event.get("arguments") is not None:
        part["arguments"] = _fields(event["arguments"], _plain)
    if event.get("result"):
        result = _plain(event["result"])
        part["result"] = result[:MAX_RESULT_CHARS] + "…" * (len(result) > MAX_RESULT_CHARS)
    return part


def approval(actor: Actor, row: Approval) -> Part:
    described = describe_approval(actor, row)
    return {
        "type": "approval",
        "key": f"approval-{row.pk}",
        "call": f"call-{row.position}",
        "arguments": _fields(described["arguments"], exact),
        "changes": _changes(described["changes"]),
        "asked_anew": described["earlier_changes"] is not None,
        "superseded": _changes(superseded(described)),
        "outdated": row.outdated,
        "expires_at": row.expires_at.isoformat(),
        **{name: described[name] for name in ("id", "label", "why", "status", "can_decide", "reason")},
    }


def citation(described: dict[str, Any]) -> Part:
    return described | {"html": markdown.render(described["text"])}


def _fields(arguments: Any, written: Callable[[Any], str]) -> list[dict[str, str]]:
    named = arguments if isinstance(arguments, dict) else {"": arguments} if arguments else {}
    return [{"name": in_words(name), "value": written(value)} for name, value in named.items()]


def _changes(changes: list[dict[str, Any]]) -> list[dict[str, str]]:
    return [
        {
            "name": in_words(change["field"]),
            "before": exact(change["before"]),
            "after": exact(change["after"]),
        }
        for change in changes
    ]


def _plain(value: Any) -> str:
    # Written out here, because a browser would round a long number.
    return value if isinstance(value, str) else jsontext.dumps(value, indent=2)
