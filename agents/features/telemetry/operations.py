"""What a span or a metric says about a run, a step or an approval that has ended."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agents.features.telemetry import content, names
from agents.models import Approval, Run, Step


@dataclass
class Operation:
    name: str
    subject: str  # an agent, a model or a tool
    place: str  # its identity in the trace
    parent: str  # another's place, or empty for a root run
    start: float
    end: float
    attributes: dict[str, Any]

    def __post_init__(self) -> None:
        given = {names.OPERATION: self.name, **self.attributes}
        self.attributes = {name: value for name, value in given.items() if value not in (None, "")}

    @property
    def title(self) -> str:
        return f"{self.name} {self.subject}".strip()

    @property
    def asks_model(self) -> bool:
        return self.name in (names.CHAT, names.EMBEDDINGS)


def place_of(row: Run | Step) -> str:
    if isinstance(row, Run):
        return f"run {row.pk}"
    # Named after its child, which can then find its parent without a query.
    return f"call {row.child_id}" if row.child_id else f"step {row.run_id} {row.position}"


def of_run(run: Run) -> Operation:
    # Tokens stand only on model calls, or a sum over the trace would count them twice.
    attributes = _about(run, run) | {
        names.AGENT_VERSION: run.version and str(run.version),
        names.VIA: run.via,
        **content.of_run(run),
    }
    parent = f"call {run.pk}" if run.parent_id else ""
    start, end = run.created_at.timestamp(), (run.finished_at or run.created_at).timestamp()
    return Operation(names.INVOKE_AGENT, run.agent, place_of(run), parent, start, end, attributes)


def of_step(step: Step) -> Iterator[Operation]:
    kind, start = step.behaviour, step.started_at.timestamp()
    times = start, start + (step.duration_ms or 0) / 1000
    places, about = (place_of(step), place_of(step.run)), _about(step.run, step)
    if kind.is_model_call:
        attributes = about | _model(step) | _reply(step) | content.of_model_call(step)
        yield Operation(names.CHAT, step.model, *places, *times, attributes)
        return
    if kind.is_shown:
        call = {names.TOOL: step.key, names.CALL_ID: step.input.get("call_id"), **content.of_call(step)}
        yield Operation(names.EXECUTE_TOOL, step.key, *places, *times, about | call)
    else:
        yield Operation(step.kind, "", *places, *times, about | {names.KEY: step.key})
    if step.has_usage:  # the journal times only the whole step
        yield Operation(
            names.EMBEDDINGS, step.model, f"{places[0]} paid", places[0], *times, about | _model(step)
        )


def of_approval(approval: Approval) -> Operation:
    run = approval.step.run
    attributes = {names.AGENT: run.agent, names.RUN: str(run.pk), names.STATUS: approval.status}
    start, end = approval.created_at.timestamp(), (approval.decided_at or approval.created_at).timestamp()
    return Operation(
        names.APPROVAL, approval.tool, f"approval {approval.pk}", place_of(run), start, end, attributes
    )


def _about(run: Run, ended: Run | Step) -> dict[str, Any]:
    conversation = (run.root or run).conversation_id
    return {
        names.AGENT: run.agent,
        names.CONVERSATION: conversation and str(conversation),
        names.RUN: str(run.pk),
        names.STATUS: str(ended.status),
        names.ERROR: (ended.error_code or "_OTHER") if ended.status in ("failed", "unknown") else None,
    }


def _model(step: Step) -> dict[str, Any]:
    kind = step.run.config.content["presets"].get(step.preset, {}).get("kind")
    return {
        names.PROVIDER: names.PROVIDERS.get(kind, kind),
        names.REQUEST_MODEL: step.model,
        names.INPUT_TOKENS: step.input_tokens or None,
        names.OUTPUT_TOKENS: step.output_tokens or None,
        names.CACHED_TOKENS: step.cached_tokens or None,
        names.COST: None if step.cost is None else float(step.cost),
    }


def _reply(step: Step) -> dict[str, Any]:
    if step.status != "succeeded":
        return {}
    return {
        names.RESPONSE_MODEL: step.output.get("model"),
        names.FINISH_REASONS: [content.finish_reason(step)],
    }
