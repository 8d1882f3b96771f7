"""A mistake in a statement is a fault of the code. Only a database that fails is an outage."""

import pytest
from django.db import OperationalError, connection

import agents
from agents import Output
from agents.engine.worker import sweep
from agents.testing import ScriptedModel, call, finish
from tests.support.agent_kit import make_agent, results
from tools import Tool, registry

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


def query(statement="SELECT * FROM no_such_table"):
    with connection.cursor() as cursor:
        cursor.execute(statement)


@pytest.mark.parametrize(
    "statement",
    ["SELECT * FROM no_such_table", "SELEKT 1", f"SELECT {'1,' * 2100} 1"],
    ids=lambda text: text[:12],
)
def test_a_mistake_in_a_code_agent_fails_the_run_with_its_traceback(statement, add_agent, owner):
    @add_agent()
    def reporter(self, input, context):
        query(statement)

    run = agents.run("reporter", "Go", user=owner)
    assert (run.status, run.error_code, run.crashes) == ("failed", "agent_error", 0)
    assert "in reporter" in run.error_detail


@pytest.mark.parametrize("effect", ["read", "write"])
def test_a_mistake_in_a_step_fails_that_step(effect, add_agent, owner):
    @add_agent()
    def reporter(self, input, context):
        return Output(context.step("report", query, effect=effect))

    run = agents.run("reporter", "Go", user=owner)
    assert (run.status, run.error_code) == ("failed", "step_failed")
    assert "no_such_table" in run.error_detail


def test_a_mistake_in_a_tools_check_fails_only_that_call(owner, request):
    class Checked(Tool):
        effect = "read"

        def get_definition(self):
            return {"type": "function", "function": {"name": "checked", "parameters": {"type": "object"}}}

        def is_available(self, user):
            return True

        def approval_for(self, args):
            query()

        def execute(self, args, context):
            raise AssertionError

    request.addfinalizer(lambda: registry.unregister("checked"))
    make_agent(registry.register(Checked).name)
    with ScriptedModel(call("checked"), "Sorry.") as model:
        run = agents.run("helper", "Go", user=owner)
    assert (run.answer, results(model.requests[1])[0]["status"]) == ("Sorry.", "error")
    assert "no_such_table" in run.steps.get(kind="tool").error_detail


def test_a_run_that_is_given_up_after_outages_shows_the_last_one(add_agent, owner):
    @add_agent()
    def reporter(self, input, context):
        raise OperationalError("The warehouse is down.")

    run = agents.run("reporter", "Go", user=owner)
    for _ in range(3):
        assert run.status == "running"
        sweep.recover_abandoned()
        agents.engine.drive(run.pk)
        run.refresh_from_db()
    assert finish(run).error_code == "worker_crashed"
    assert "The warehouse is down." in run.error_detail
