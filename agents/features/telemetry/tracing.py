"""Spans that outlive processes.

A run may wait for days and change workers, so no span is held open. Each is sent whole when its end has been
committed. Its id follows from the row that it stands for, so any process can name it as a parent before that.
"""

import copy
import hashlib
from contextlib import AbstractContextManager, nullcontext

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import Tracer
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import NonRecordingSpan, SpanContext, StatusCode, TraceFlags, TraceState

from agents.features.telemetry import names
from agents.features.telemetry.operations import Operation, place_of
from agents.models import Run, Step


def join(run: Run) -> None:
    """Put a new root in the current trace, or begin one. The sampler decides once for the whole tree."""
    if tracer := _tracer():
        parent = trace.get_current_span().get_span_context()
        trace_id = parent.trace_id or tracer.id_generator.generate_trace_id()
        verdict = tracer.sampler.should_sample(None, trace_id, f"{names.INVOKE_AGENT} {run.agent}")
        run.input["trace"] = {
            "id": f"{trace_id:x}",
            "parent": f"{parent.span_id:x}",
            "sampled": verdict.decision.is_sampled(),
            "state": parent.trace_state.to_header(),
        }


def inside(run: Run, step: Step | None) -> AbstractContextManager[object]:
    """Makes the run's or the step's span the parent of whatever spans other code begins."""
    if joined := _trace_of(run):
        return trace.use_span(_stand_in(joined, _span_id(place_of(step or run))))
    return nullcontext()


def send(run: Run, operation: Operation) -> None:
    joined, tracer = _trace_of(run), _tracer()
    if not (joined and joined["sampled"] and tracer):
        return
    parent_id = _span_id(operation.parent) if operation.parent else int(joined["parent"], 16)
    # The API has no way to choose a span's id. A copy leaves the provider's own tracer as it is.
    tracer = copy.copy(tracer)
    tracer.id_generator, tracer.sampler = _Chosen(int(joined["id"], 16), _span_id(operation.place)), ALWAYS_ON
    span = tracer.start_span(
        operation.title,
        trace.set_span_in_context(_stand_in(joined, parent_id), Context()),
        trace.SpanKind.CLIENT if operation.asks_model else trace.SpanKind.INTERNAL,
        operation.attributes,
        start_time=int(operation.start * 1e9),
    )
    if names.ERROR in operation.attributes:
        span.set_status(StatusCode.ERROR)  # without the message, which may quote someone's text
    span.end(int(operation.end * 1e9))


def _tracer() -> Tracer | None:
    """Asked anew each time, since a host may set its provider late, such as after a fork."""
    tracer = trace.get_tracer(names.SCOPE)
    return tracer if isinstance(tracer, Tracer) else None


def _trace_of(run: Run) -> dict | None:
    return (run.root or run).input.get("trace")


def _span_id(place: str) -> int:
    return int.from_bytes(hashlib.sha256(place.encode()).digest()[:8])


def _stand_in(joined: dict, span_id: int) -> NonRecordingSpan:
    flags = TraceFlags(TraceFlags.SAMPLED if joined["sampled"] else TraceFlags.DEFAULT)
    state = TraceState.from_header([joined["state"]])
    return NonRecordingSpan(SpanContext(int(joined["id"], 16), span_id, True, flags, state))


class _Chosen(IdGenerator):
    def __init__(self, trace_id: int, span_id: int) -> None:
        self.trace_id, self.span_id = trace_id, span_id

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id
