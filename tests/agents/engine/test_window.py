import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import agents
from agents.accounting import estimates
from agents.engine.prompting import window
from agents.engine.prompting.prompt import logged_request
from agents.models import Preset, Provider, Run
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.describing import steps_of
from agents.testing import ScriptedModel, finish
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, calls, fail

pytestmark = pytest.mark.django_db

OVERFLOW = (
    "This model's maximum context length is 1000 tokens. However, your messages resulted in 5000 tokens."
)


def converse(owner, turns, size=200):
    conversation = None
    for n in range(turns):
        run = agents.run("helper", f"{n} " + "x" * size, user=owner, conversation=conversation)
        conversation = run.conversation
    return run


def test_old_turns_go_in_strides_and_the_log_says_so(owner):
    make_agent(system_prompt="Stay.")
    with ScriptedModel(*["Yes."] * 40) as model:
        Preset.objects.update(context_window=2000)
        run = converse(owner, 40)
    last = model.requests[-1].messages
    assert (last[0]["content"], last[1]["role"], last[-1]["content"][:2]) == ("Stay.", "user", "39")
    assert 700 < estimates.tokens(last) <= 1350
    assert run.steps.get().input["left_out"] == 78 - (len(last) - 2)
    assert len({request.messages[1]["content"] for request in model.requests[-12:]}) <= 4


def test_a_long_conversation_takes_no_more_queries_than_a_short_one(owner):
    make_agent()
    counts = []
    with ScriptedModel(*["Yes."] * 34):
        Preset.objects.update(context_window=600)
        for turns in (2, 30):
            conversation = converse(owner, turns).conversation
            with CaptureQueriesContext(connection) as queries:
                agents.run("helper", "Again", user=owner, conversation=conversation)
            # A row of daily totals takes two more the first time, and which row depends on the duration.
            counts.append(sum("total" not in query["sql"] for query in queries))
    assert counts[0] == counts[1]


def test_an_overflow_is_trimmed_to_what_the_server_says_and_retried_once(server, owner):
    make_agent()
    server.respond = lambda body: "Yes."
    conversation = converse(owner, 10, size=2000).conversation
    server.script(fail(400, OVERFLOW), "Recovered.", fail(400, OVERFLOW), fail(400, OVERFLOW))
    run = agents.run("helper", "Latest", user=owner, conversation=conversation)
    assert (run.answer, [len(body["messages"]) for body in server.requests[-2:]]) == ("Recovered.", [21, 3])
    assert [logged_request(step, steps_of(run)) for step in steps_of(run)] == server.requests[-2:]
    assert (
        agents.run("helper", "Again", user=owner, conversation=conversation).error_code == "context_overflow"
    )
    assert len(server.requests) == 14


def test_a_message_that_cannot_fit_is_refused_without_a_call_and_does_not_block_the_next(server, owner):
    make_agent()
    Preset.objects.update(context_window=1000)
    server.script("Better.")
    run = agents.run("helper", "x" * 8000, user=owner)
    assert (run.error_code, "too long" in run.error_message, server.requests) == (
        "context_overflow",
        True,
        [],
    )
    assert agents.run("helper", "Short", user=owner, conversation=run.conversation).answer == "Better."


@pytest.fixture
def filler(add_tool):
    @add_tool(effect="read")
    def fill(size: int):
        return "é" * size


def test_large_results_within_one_run_give_way_to_the_question(server, owner, filler):
    make_agent("fill")
    Preset.objects.update(context_window=2000)
    server.script(call("fill", size=1500), call("fill", size=20_000), "Done.")
    assert agents.run("helper", "The question", user=owner).answer == "Done."
    question, _, result = server.requests[-1]["messages"]
    assert question["content"] == "The question"
    assert result["content"].endswith(window.CUT_NOTICE)
    assert len(result["content"].encode()) < 6000


TURNS = st.lists(
    st.lists(st.sampled_from([0, 300, 2000, "mail", "unknown"]), min_size=1, max_size=3), max_size=3
)
RUNS = st.lists(
    st.tuples(st.integers(1, 900), TURNS, st.sampled_from(["answer", "fail", "cancel"])), max_size=5
)


@settings(
    max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    script=RUNS, size=st.sampled_from([900, 2000, 50_000]), kind=st.sampled_from(["compatible", "mistral"])
)
def test_any_history_after_any_cancel_or_trim_is_valid_to_send(
    server, owner, filler, sent, script, size, kind
):
    def turn_for(item):
        return call("fill", size=item) if isinstance(item, int) else call(item, to="a")

    with transaction.atomic():
        connection.atomic_blocks[-1]._from_testcase = True  # each example is a test of its own
        make_agent("fill", "mail")
        Preset.objects.update(context_window=size)
        Provider.objects.update(kind=kind)
        server.flavour, conversation = kind, None
        for length, turns, end in [*script, (5, [], "answer")]:
            server.turns.clear()
            server.script(
                *(calls(*map(turn_for, turn)) for turn in turns), fail(401) if end == "fail" else "Ok."
            )
            run = agents.start("helper", "q" * length, user=owner, conversation=conversation)
            if end != "cancel" or turns:
                finish(run)
            conversation = control.cancel_run(
                Actor(owner), run
            ).conversation  # at an approval, or before it began
        assert server.refusals == []
        assert Run.objects.get(pk=run.pk).answer == "Ok."
        transaction.set_rollback(True)
