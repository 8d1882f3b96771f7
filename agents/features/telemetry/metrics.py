"""Counts of what has ended, sampled or not, and the state of the queue."""

from django.db.models import Count, Min, Q
from django.utils import timezone
from opentelemetry import metrics

from agents import engine
from agents.features.telemetry import names
from agents.features.telemetry.operations import Operation
from agents.models import Run

_meter = metrics.get_meter(names.SCOPE)
_depth = _meter.create_gauge(names.QUEUE_DEPTH, "{run}", "Runs that are due and wait for a worker")
_age = _meter.create_gauge(names.QUEUE_AGE, "s", "How long the oldest of them has waited")
_runs = _meter.create_counter(names.RUNS, "{run}", "Runs that have ended")
_failures = _meter.create_counter(names.FAILURES, "{failure}", "Runs and calls that have failed")
_duration = _meter.create_histogram(
    names.DURATION,
    "s",
    "Calls to models",
    explicit_bucket_boundaries_advisory=[0.01 * 2**n for n in range(14)],
)
_tokens = _meter.create_histogram(
    names.TOKENS, "{token}", "Tokens of a call", explicit_bucket_boundaries_advisory=[4**n for n in range(14)]
)


def count(operation: Operation) -> None:
    def only(*wanted: str) -> dict[str, str]:
        return {name: value for name, value in operation.attributes.items() if name in wanted}

    model = (names.OPERATION, names.PROVIDER, names.REQUEST_MODEL)
    if operation.name == names.INVOKE_AGENT:
        _runs.add(1, only(names.AGENT, names.STATUS))
    if error := operation.attributes.get(names.ERROR):
        # A model can make up any number of names, and each would be a series of its own.
        tool = () if error == "unknown_tool" else (names.TOOL,)
        _failures.add(1, only(names.AGENT, names.ERROR, *model, *tool))
    if operation.asks_model:
        _duration.record(operation.end - operation.start, only(names.ERROR, *model))
        for kind, name in (("input", names.INPUT_TOKENS), ("output", names.OUTPUT_TOKENS)):
            if tokens := operation.attributes.get(name):
                _tokens.record(tokens, only(*model) | {names.TOKEN_TYPE: kind})


def measure_queue() -> None:
    now = timezone.now()
    found = Run.objects.filter(status="queued", root=None, run_after__lte=now).aggregate(
        depth=Count("pk"),
        new=Min("run_after", filter=Q(started_at=None)),
        resumed=Min("run_after", filter=Q(started_at__isnull=False)),
    )
    # A run that is put back is dated earlier, so that it goes first.
    since = [now, found["new"] or now, (found["resumed"] or now) + engine.LONG_AGO]
    _depth.set(found["depth"])
    _age.set((now - min(since)).total_seconds())
