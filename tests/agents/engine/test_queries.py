"""What a run asks of the database. Under load, the round trips are its largest cost."""

from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

import agents
from agents.models import Budget
from agents.services.access import Actor
from agents.services.runs.control import get_run
from agents.services.runs.events import follow
from tests.support.agent_kit import make_agent
from tests.support.model_server import call

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


def kinds(queries):
    """Without the total of runs, whose row depends on how long the run took."""
    return Counter(query["sql"].split()[0] for query in queries if "runtotal" not in query["sql"])


def test_two_tool_turns_and_an_answer_under_a_budget(server, owner):
    make_agent("calculate")
    Budget.objects.create(scope="site", period="day", tokens=10**9)
    for _ in range(2):  # the first makes the rows of the day's totals
        server.script(*(call("calculate", operation="add", a=a, b=1) for a in (1, 2)), "Done.")
        with CaptureQueriesContext(connection) as queries:
            run = agents.run("helper", "Add", user=owner)
    assert run.answer == "Done."
    assert kinds(queries) == {"SELECT": 20, "INSERT": 11, "UPDATE": 29, "BEGIN": 12, "COMMIT": 12}

    with CaptureQueriesContext(connection) as queries:
        assert list(follow(actor := Actor(owner), get_run(actor, run.pk)))[-1].type == "done"
    # Finding the run, the user's permissions and their groups', then the run, its steps and its approvals.
    assert kinds(queries) == {"SELECT": 6}
