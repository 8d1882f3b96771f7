"""The main job over REST and in the terminal, embedded and on Celery."""

import pytest

from tests.support.model_server import ModelServer, call, hold
from tests.support.probe_site import ProbeSite

pytestmark = pytest.mark.slow

QUESTION = "What is 15% of 2,450,000, plus 350,000?"


def calculating(body):
    """Each step uses the result before it, so the answer is right only if the tool's results are."""
    last = body["messages"][-1]
    if last["role"] == "user":
        return call("calculate", operation="multiply", a=2450000, b=0.15)
    result = last["content"].partition('"result": ')[2].partition(",")[0]
    if sum(message["role"] == "tool" for message in body["messages"]) == 1:
        return call("calculate", f'{{"operation": "add", "a": {result}, "b": 350000}}')
    return f"It is {result}."


@pytest.fixture(
    scope="module",
    params=["embedded", pytest.param("celery", marks=[pytest.mark.needs_redis, pytest.mark.needs_postgres])],
)
def site(request):
    services = {}
    if request.param == "celery":
        services = {name: request.getfixturevalue(f"{name}_server") for name in ("redis", "postgres")}
    with ModelServer() as model, ProbeSite(model, lease=6, **services) as site:
        model.respond, site.model = calculating, model
        if services:
            site.ready_workers(1)
        yield site


def test_over_rest(site):
    run = site.ask(QUESTION, agent="assistant")
    events = list(site.events(run))
    assert "".join(data["text"] for _, kind, data in events if kind == "text") == "It is 717500."
    assert [data["tool"] for _, kind, data in events if kind == "tool_result"] == ["calculate"] * 2
    assert events[-1][2] == site.run(run)


def test_in_the_terminal(site):
    assert site.manage("steward", "ask", "assistant", QUESTION).stdout == "It is 717500.\n"


@pytest.mark.parametrize("site", ["embedded"], indirect=True)
@pytest.mark.parametrize("how", ["kill", "stop"])
def test_the_embedded_server_picks_its_runs_up_after_a_restart(site, how):
    site.model.script(call("book", marker=how), held := hold(), "Resumed.")
    run = site.ask("Go")
    assert held.reached.wait(30)
    getattr(site, how)()
    left_as = site.sql(f"SELECT status FROM steward_run WHERE id = '{run.replace('-', '')}'")
    assert left_as == [("running" if how == "kill" else "queued",)]
    site.start()
    assert (site.wait(run)["answer"], site.kinds(how), site.bookings().count(how)) == (
        "Resumed.",
        ["book"],
        1,
    )
