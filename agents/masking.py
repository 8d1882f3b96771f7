"""Hides the values of parameters that a tool marks as sensitive, wherever the log is shown."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agents.models import Step
from tools import registry
from tools.plumbing import jsontext

MASK = "••••••"


def sensitive_in(steps: Iterable[Step]) -> dict[str, Sequence[str]]:
    """Parameters by tool: those marked when the steps were taken, and those marked now."""
    marked: list[tuple[str, Sequence[str]]] = [
        (n, tool.sensitive) for n, tool in registry.code_tools().items()
    ]
    for step in steps:
        marked.append((step.key, step.input.get("sensitive", ())))
        if step.prompt_id and Step.prompt.is_cached(step) and step.prompt:
            marked += step.prompt.content["sensitive"].items()
    found: dict[str, Sequence[str]] = {}
    for tool, names in marked:
        if names:
            found[tool] = [*found.get(tool, ()), *names]
    return found


def mask_arguments(arguments: Any, names: Sequence[str]) -> Any:
    if not names:
        return arguments
    if isinstance(arguments, dict):
        return {name: MASK if name in names else value for name, value in arguments.items()}
    try:
        parsed = jsontext.parse(arguments)
    except (ValueError, TypeError):
        parsed = None
    # In arguments that cannot be read, there is no telling where the value is.
    return jsontext.dumps(mask_arguments(parsed, names)) if isinstance(parsed, dict) else MASK


def mask_changes(changes: Sequence[dict[str, Any]], names: Sequence[str]) -> list[dict[str, Any]]:
    return [each | {"before": MASK, "after": MASK} if each["field"] in names else each for each in changes]


def mask_calls(value: Any, sensitive: Mapping[str, Sequence[str]]) -> Any:
    """Mask every call within a message or a request body. A call has `name`, and `arguments` or `input`."""
    if sensitive and isinstance(value, list):
        return [mask_calls(item, sensitive) for item in value]
    if not (sensitive and isinstance(value, dict)):
        return value
    field = "input" if value.get("type") == "tool_use" else "arguments"
    if field in value and isinstance(value.get("name"), str):
        return value | {field: mask_arguments(value[field], sensitive.get(value["name"], ()))}
    return {key: mask_calls(item, sensitive) for key, item in value.items()}


def arguments_of(step: Step) -> Any:
    return mask_arguments(step.input.get("arguments"), sensitive_in([step]).get(step.key, ()))
