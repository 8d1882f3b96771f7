"""Sends the site's traces and metrics to an OTLP collector. The SDK reads the `OTEL_` variables itself."""

from collections.abc import Callable, Collection

from django.http import HttpRequest, HttpResponseBase
from opentelemetry import metrics, propagate, trace
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

View = Callable[[HttpRequest], HttpResponseBase]

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def start(signals: Collection[str]) -> None:
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "steward"}))
    if "TRACES" in signals:
        provider = TracerProvider(resource=resource)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
    if "METRICS" in signals:
        reader = PeriodicExportingMetricReader(OTLPMetricExporter())
        metrics.set_meter_provider(MeterProvider([reader], resource))


def middleware(get_response: View) -> View:
    """A span for each request. It names the route and never the address, which can hold a token or text."""
    tracer = trace.get_tracer("steward.site")

    def handle(request: HttpRequest) -> HttpResponseBase:
        method = request.method if request.method in METHODS else "_OTHER"
        caller = propagate.extract(request.headers)
        with tracer.start_as_current_span(method, caller, trace.SpanKind.SERVER) as span:
            response = get_response(request)
            span.set_attributes(
                {"http.request.method": method, "http.response.status_code": response.status_code}
            )
            if request.resolver_match:
                span.set_attribute("http.route", route := f"/{request.resolver_match.route}")
                span.update_name(f"{method} {route}")
            if response.status_code >= 500:
                span.set_attribute("error.type", str(response.status_code))
                span.set_status(trace.StatusCode.ERROR)
        return response

    return handle
