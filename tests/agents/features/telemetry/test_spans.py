import json
from datetime import timedelta

import pytest
from django.utils import timezone
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace import SpanKind, StatusCode

import agents
from agents import Output, engine
from agents.engine.journal.interrupts import LeaseLost
from agents.features.telemetry import metrics
from agents.models import Run
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, decide
from tests.agents.features.knowledge.test_vectors import embedded  # noqa: F401
from tests.support.agent_kit import make_agent, write_note
from tests.support.model_server import call, fail

RUN, CHAT = "invoke_agent helper", "chat test-model"


def own_span(name):
    return trace.get_tracer("host").start_as_current_span(name)


def test_a_run_that_waited_for_approval_is_one_trace_under_the_request(spans, server, sent, owner):
    make_agent("mail")
    server.script(call("mail", to="secret@example.com"), "Secret answer.")
    with own_span("request"):
        run = agents.run("helper", "Secret question", user=owner)
    assert spans.named(RUN) == []
    run = decide(run, owner)

    below = ["approval mail", CHAT, CHAT, "execute_tool mail"]
    assert spans.paths() == ["request", f"request > {RUN}", *(f"request > {RUN} > {name}" for name in below)]
    [whole], [first, _], [mail] = map(spans.named, [RUN, CHAT, "execute_tool mail"])
    assert (whole.start_time, whole.end_time) == pytest.approx(
        (run.created_at.timestamp() * 1e9, run.finished_at.timestamp() * 1e9), abs=1000
    )
    assert (first.kind, mail.kind, whole.status.status_code) == (
        SpanKind.CLIENT,
        SpanKind.INTERNAL,
        StatusCode.UNSET,
    )
    assert dict(first.attributes) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.agent.name": "helper",
        "gen_ai.conversation.id": str(run.conversation_id),
        "gen_ai.provider.name": "compatible",
        "gen_ai.request.model": "test-model",
        "gen_ai.response.model": "test-model",
        "gen_ai.response.finish_reasons": ("tool_call",),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
        "steward.run.id": str(run.pk),
        "steward.status": "succeeded",
    }
    assert mail.attributes["gen_ai.tool.call.id"] == run.steps.get(kind="tool").input["call_id"]
    assert spans.named("approval mail")[0].attributes["steward.status"] == "approved"
    assert "secret" not in spans.text().lower()


@pytest.mark.parametrize("effect", ["read", "write"])
def test_a_tools_own_span_lies_under_its_call(spans, server, add_tool, owner, effect):
    @add_tool(effect=effect)
    def look():
        with own_span("query"):
            return 1

    make_agent("look")
    server.script(call("look"), "Done.")
    agents.run("helper", "Go", user=owner)
    assert spans.paths()[3:] == [f"{RUN} > execute_tool look", f"{RUN} > execute_tool look > query"]


def test_children_side_by_side_keep_their_places_across_an_approval(spans, server, sent, add_agent, owner):
    @add_agent()
    def boss(self, input, context):
        context.step("plan", lambda: write_note("planned"), effect="write")
        return Output(str(len(context.call_agents([("helper", "a"), ("helper", "b")]))))

    make_agent("mail")
    server.respond = lambda body: call("mail", to="x") if body["messages"][-1]["content"] == "b" else "Done."
    assert decide(agents.run("boss", "Go", user=owner), owner).answer == "2"

    asked = "invoke_agent boss > execute_tool helper"
    assert spans.paths() == [
        "invoke_agent boss",
        "invoke_agent boss > checkpoint",
        *[asked] * 2,
        *[f"{asked} > {RUN}"] * 2,
        f"{asked} > {RUN} > approval mail",
        *[f"{asked} > {RUN} > {CHAT}"] * 3,
        f"{asked} > {RUN} > execute_tool mail",
    ]


def test_a_cancelled_run_ends_its_span_and_that_of_its_waiting_call(spans, server, sent, owner):
    make_agent("mail")
    server.script(call("mail", to="x"))
    control.cancel_run(Actor(owner), agents.run("helper", "Go", user=owner))
    assert spans.paths() == [RUN, f"{RUN} > {CHAT}", f"{RUN} > execute_tool mail"]
    assert spans.named(RUN)[0].attributes["steward.status"] == "cancelled"
    assert "error.type" not in spans.text()


def test_a_run_that_is_given_up_ends_its_span_and_repeats_no_other(spans, owner, configure):
    def die(request):
        raise LeaseLost

    configure(MAX_CRASHES=2)
    make_agent()
    with ScriptedModel(die, die):
        run = create_run(Actor(owner), RunRequest(agent="helper", message="Go"))
        for _ in range(2):
            Run.objects.update(run_after=timezone.now())
            engine.drive(run.pk)
            Run.objects.update(lease_expires_at=timezone.now())
            engine.recover_abandoned()

    assert spans.paths() == [RUN, *[f"{RUN} > chat scripted"] * 2]
    [whole], [lost, _] = spans.named(RUN), spans.named("chat scripted")
    assert (whole.status.status_code, whole.attributes["error.type"]) == (StatusCode.ERROR, "worker_crashed")
    assert lost.attributes["error.type"] == "interrupted"


def test_a_search_shows_its_embedding(embedded, spans, server, owner):  # noqa: F811
    make_agent(knowledge=["policies"])
    server.script(call("search_knowledge", query="send back"), "Yes [1].")
    agents.run("helper", "Hi", user=owner)
    assert f"{RUN} > execute_tool search_knowledge > embeddings small" in spans.paths()
    paid = spans.named("embeddings small")[-1].attributes
    assert (paid["gen_ai.usage.input_tokens"], paid["gen_ai.provider.name"]) == (100, "compatible")


@pytest.fixture
def login(add_tool, server, configure):
    @add_tool(effect="read", sensitive=["pin"])
    def log_in(name: str, pin: str):
        return "Welcome"

    configure(TELEMETRY_CONTENT=True)
    server.script(call("log_in", name="Ada", pin="zzzz"), "You are in.")


def test_text_is_sent_when_asked_for_with_sensitive_arguments_masked(spans, login, owner):
    make_agent("log_in")
    agents.run("helper", "Let me in", user=owner)
    whole, tool = (spans.named(name)[0].attributes for name in (RUN, "execute_tool log_in"))
    question = [{"role": "user", "parts": [{"type": "text", "content": "Let me in"}]}]
    assert json.loads(whole["gen_ai.input.messages"]) == question
    assert json.loads(whole["gen_ai.output.messages"])[0]["parts"][0]["content"] == "You are in."
    assert json.loads(tool["gen_ai.tool.call.arguments"]) == {"name": "Ada", "pin": "••••••"}
    assert json.loads(tool["gen_ai.tool.call.result"])["result"] == "Welcome"
    assert "Ada" in spans.named(CHAT)[0].attributes["gen_ai.output.messages"]
    assert "zzzz" not in spans.text()


def test_an_agent_that_keeps_no_payloads_sends_none(spans, login, owner):
    make_agent("log_in", keep_payloads=False)
    agents.run("helper", "Let me in", user=owner)
    assert len(spans.paths()) == 4
    assert [text for text in ("Let me in", "Ada", "Welcome", "You are in") if text in spans.text()] == []


def test_a_run_that_is_not_sampled_has_no_spans_and_is_still_counted(spans, measured, server, owner):
    spans.provider.sampler = ALWAYS_OFF
    make_agent()
    server.script(fail(500), call("made_up"), "Done.")
    agents.run("helper", "Go", user=owner)

    found = measured()
    assert spans.get_finished_spans() == ()
    assert [(point.attributes["steward.status"], point.value) for point in found["steward.runs"]] == [
        ("succeeded", 1)
    ]
    failures = [(point.attributes["error.type"], point.value) for point in found["steward.failures"]]
    assert failures == [("provider_unavailable", 1), ("unknown_tool", 1)]
    assert "made_up" not in str(found)
    tokens = {
        point.attributes["gen_ai.token.type"]: point.sum for point in found["gen_ai.client.token.usage"]
    }
    assert tokens == {"input": 20, "output": 10}


def test_the_queue_counts_what_is_due_and_since_when(measured, server, owner, monkeypatch):
    def queue():
        metrics.measure_queue()
        found = measured()
        return [found[f"steward.queue.{name}"][0].value for name in ("depth", "age")]

    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    make_agent()
    assert queue() == [0, 0]
    for seconds, started in ((30, None), (5, None), (-60, None), (60, now)):
        run = create_run(Actor(owner), RunRequest(agent="helper", message="Go"))
        Run.objects.filter(pk=run.pk).update(run_after=now - timedelta(seconds=seconds), started_at=started)
    assert queue() == [3, 30]


def test_a_broken_processor_harms_no_run(spans, server, owner):
    class Broken(SpanProcessor):
        def on_end(self, span):
            raise RuntimeError

    spans.provider.add_span_processor(Broken())
    make_agent()
    server.script("Done.")
    assert agents.run("helper", "Go", user=owner).answer == "Done."


def test_a_host_without_a_provider_stores_nothing(spans, server, owner):
    spans.provider = trace.NoOpTracerProvider()
    make_agent()
    server.script("Done.")
    run = agents.run("helper", "Go", user=owner)
    assert (run.answer, "trace" in Run.objects.get().input) == ("Done.", False)
