"""The real OTLP exporter, from real processes to a collector on loopback."""

import signal
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.project.processes import run
from tests.support.model_server import ModelServer, call
from tests.support.probe_site import ProbeSite
from tests.support.services import end_process, wait_until

pytestmark = pytest.mark.slow

TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
FILE = """
agents:
  - {name: expert, audience: users, allowed_tools: [send]}
workflows:
  - name: flow
    audience: users
    steps:
      - {key: ask, agent: expert, message: secret}
      - {key: pause, wait: 6 seconds}
      - {key: last, tool: look, args: {marker: last, pause: -1}}
"""


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body)
        if self.path == "/v1/traces":
            for source in ExportTraceServiceRequest.FromString(body).resource_spans:
                about = {each.key: each.value.string_value for each in source.resource.attributes}
                self.server.spans += [(span, about) for scope in source.scope_spans for span in scope.spans]
        else:
            for source in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.server.metrics |= {each.name for scope in source.scope_metrics for each in scope.metrics}
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.bodies, server.spans, server.metrics = [], [], set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.needs_redis
@pytest.mark.needs_postgres
def test_one_trace_spans_an_approval_a_timer_and_a_crash(collector, redis_server, postgres_server):
    def ours():
        return [(span, about) for span, about in collector.spans if span.trace_id.hex() == TRACE]

    def has(name):
        return any(span.name == name for span, _ in ours())

    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_BSP_SCHEDULE_DELAY": 100,
        "OTEL_METRIC_EXPORT_INTERVAL": 1000,
    }
    with (
        ModelServer() as model,
        ProbeSite(model, lease=6, env=env, redis=redis_server, postgres=postgres_server) as site,
    ):
        model.script(call("send", marker="secret"), "Sent the secret.")
        (site.home / "flow.yaml").write_text(FILE)
        site.manage("steward", "import", site.home / "flow.yaml")
        site.ready_workers(2)
        started = site.api.post(
            "/api/v1/runs/?note=secret",
            json={"agent": "flow", "message": "secret"},
            headers={"traceparent": f"00-{TRACE}-{CALLER}-01"},
        )
        run_id = started.json()["id"]
        [approval] = site.wait(run_id, ["waiting"])["approvals"]
        site.api.post(f"/api/v1/approvals/{approval['id']}/approve/").raise_for_status()
        wait_until(lambda: site.kinds("last") and has("timer"), 60)
        end_process(site.holder(run_id), signal.SIGKILL)
        site.release("last")
        assert site.wait(run_id)["status"] == "succeeded"
        wait_until(lambda: has("invoke_agent flow"), 30)
        wait_until(
            lambda: {"steward.queue.depth", "steward.queue.age", "steward.runs"} <= collector.metrics, 30
        )

    by_id = {span.span_id.hex(): span for span, _ in ours()}

    def path(span):
        parent = span.parent_span_id.hex()
        return span.name if parent == CALLER else f"{path(by_id[parent])} > {span.name}"

    flow = "POST /api/v1/runs/ > invoke_agent flow"
    expert = f"{flow} > execute_tool expert > invoke_agent expert"
    assert sorted(path(span) for span, _ in ours()) == [
        "POST /api/v1/runs/",
        flow,
        f"{flow} > execute_tool expert",
        expert,
        f"{expert} > approval send",
        *[f"{expert} > chat test-model"] * 2,
        f"{expert} > execute_tool send",
        f"{flow} > execute_tool look",
        f"{flow} > timer",
    ]
    assert {about["service.name"] for _, about in ours()} == {"steward"}
    assert len({about["service.instance.id"] for _, about in ours()}) == 3
    assert not any(b"secret" in body for body in collector.bodies)


def python(directory, code, **variables):
    setup = "import sys, project, django; django.setup(); "
    return run(directory, "-c", setup + code, program=[sys.executable], **variables)


def test_nothing_is_imported_while_it_is_off(collector, tmp_path):
    # The redis package imports OpenTelemetry by itself, wherever that is installed.
    code = "print([name for name in sys.modules if '.telemetry' in name or 'otlp' in name])"
    off = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_SDK_DISABLED": "true"}
    for variables in ({}, off):
        loaded = python(tmp_path, code, **variables).stdout.strip()
        assert loaded == "['agents.features.telemetry', 'agents.features.telemetry.feature']"


def test_the_site_loads_without_opentelemetry_while_it_is_off(tmp_path):
    code = (
        "import sys; sys.modules['opentelemetry'] = None; "  # which makes importing it fail
        "import project, django; django.setup(); "
        "import project.asgi, project.urls, agents.tasks, agents.engine; print('Loaded')"
    )
    done = run(tmp_path, "-c", code, program=[sys.executable])
    assert done.stdout.strip() == "Loaded", done.stderr


def test_a_protocol_that_the_site_does_not_speak_is_refused_with_the_remedy(collector, tmp_path):
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    assert "must be http/protobuf" in python(tmp_path, "", **variables).stderr
