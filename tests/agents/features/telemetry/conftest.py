import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import Counter, Histogram, MeterProvider
from opentelemetry.sdk.metrics.export import AggregationTemporality, InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agents import engine
from agents.features.telemetry import events
from tests.agents.features.knowledge.conftest import base, embedder, policies  # noqa: F401
from tests.support.agent_kit import _shared_server, add_agent, add_tool, configure, sent, server  # noqa: F401


class Spans(InMemorySpanExporter):
    def __init__(self):
        super().__init__()
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self))

    def named(self, name):
        return [span for span in self.get_finished_spans() if span.name == name]

    def paths(self):
        """Each span with its ancestors, sorted. It fails for a doubled span, an orphan or a second trace."""
        spans = self.get_finished_spans()
        by_id = {span.context.span_id: span for span in spans}
        assert (len(by_id), len({span.context.trace_id for span in spans})) == (len(spans), 1)

        def path(span):
            return f"{path(by_id[span.parent.span_id])} > {span.name}" if span.parent else span.name

        return sorted(map(path, spans))

    def text(self):
        return "".join(span.to_json() for span in self.get_finished_spans())


@pytest.fixture
def spans(monkeypatch, transactional_db):
    """Telemetry is on, in a host that has a provider of its own."""
    exporter = Spans()
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: exporter.provider)
    monkeypatch.setattr(engine.observers, "surroundings", [])
    events.connect()
    yield exporter
    for signal, receiver in events.RECEIVERS.items():
        signal.disconnect(receiver)


@pytest.fixture(scope="session")
def _reader():
    reader = InMemoryMetricReader(dict.fromkeys([Counter, Histogram], AggregationTemporality.DELTA))
    metrics.set_meter_provider(MeterProvider([reader]))
    return reader


@pytest.fixture
def measured(_reader, spans):
    """Call it for the points of each metric since the last call."""

    def read():
        data = _reader.get_metrics_data()
        scopes = data.resource_metrics[0].scope_metrics if data else []
        return {metric.name: metric.data.data_points for scope in scopes for metric in scope.metrics}

    read()
    return read
