"""One step in full. A request is shown as messages by reading the very body that was sent."""

from typing import Any

from agents.errors import RunFailed
from agents.models import Step
from agents.providers import ProviderError
from agents.services.access import Actor
from agents.services.runs.describing import describe_step, steps_of
from tools.plumbing import jsontext

RECENT_MESSAGES = 6


def details_of(actor: Actor, step: Step) -> dict[str, Any]:
    steps = steps_of(step.run)
    step = next(other for other in steps if other.pk == step.pk)
    try:
        described = describe_step(actor, step, steps)
    except (ProviderError, RunFailed, LookupError):  # it could not be built then either, or is partly purged
        described = describe_step(actor, step, steps, request=False)
    body = described.get("request") or {}
    messages = [_message(item) for item in body.get("messages") or body.get("input") or ()]
    system = [message for message in messages[:1] if message["role"] in ("system", "developer")]
    return {
        "step": step,
        "described": described,
        "purged": not step.input and not step.output,
        "system": system,
        "earlier": messages[len(system) : -RECENT_MESSAGES],
        "recent": messages[len(system) :][-RECENT_MESSAGES:],
        "reply": [described.get("reply")],
        "offered": [tool.get("function", tool).get("name", "") for tool in body.get("tools", ())],
    }


def _message(item: dict[str, Any]) -> dict[str, Any]:
    """From either wire format: a Chat Completions message or a Responses item."""
    match item.get("type"):
        case "function_call":
            return {"role": "assistant", "tool_calls": [item]}
        case "function_call_output":
            return {"role": "tool", "content": _text(item.get("output"))}
        case "reasoning":
            return {"role": "assistant", "reasoning": _text(item.get("summary")) or "…"}
    return {
        "role": item.get("role", "assistant"),
        "content": _text(item.get("content")),
        "tool_calls": [call.get("function", call) for call in item.get("tool_calls") or ()],
    }


def _text(content: Any) -> str:
    if not isinstance(content, list):
        return content or ""
    return "\n\n".join(part["text"] if "text" in part else jsontext.dumps(part) for part in content)
