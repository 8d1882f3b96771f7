"""One step in full. A request is shown as messages by reading the very body that was sent."""

from typing import Any

from agents.definitions.configuration import Configuration
from agents.errors import RunFailed
from agents.models import Step
from agents.providers import ProviderError, outline_body
from agents.services.access import Actor
from agents.services.runs.describing import describe_step, gaps_in_request, steps_of

RECENT_MESSAGES = 6


def details_of(actor: Actor, step: Step) -> dict[str, Any]:
    steps = steps_of(step.run)
    step = next(other for other in steps if other.pk == step.pk)
    try:
        described = describe_step(actor, step, steps)
    except (ProviderError, RunFailed, LookupError):  # it could not be built then either, or is partly purged
        described = describe_step(actor, step, steps, request=False)
    messages: list[dict[str, Any]] = []
    offered: list[str] = []
    if body := described.get("request"):
        messages, offered = outline_body(Configuration.load(step.run.config).presets[step.preset].kind, body)
    system = [message for message in messages[:1] if message["role"] in ("system", "developer")]
    return {
        "step": step,
        "described": described,
        "purged": not step.input and not step.output,
        "gaps": gaps_in_request(step, steps),
        "system": system,
        "earlier": messages[len(system) : -RECENT_MESSAGES],
        "recent": messages[len(system) :][-RECENT_MESSAGES:],
        "reply": [described.get("reply")],
        "offered": offered,
    }
