"""A row says what became of the changes that its run asked for."""

import pytest
from django.urls import reverse

from agents.models import Run
from agents.testing import ScriptedModel, call, decide
from tests.agents.admin.pages import words
from tests.agents.features.batches.test_action import _preset, clerk, start, tickets, url, work
from tests.support.agent_kit import make_agent
from tools import ToolError

__all__ = ["_preset", "clerk"]
pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture(autouse=True)
def _started(client, clerk, owner, add_tool, sent):
    @add_tool(effect="write")
    def close(number: int):
        if number != 1:
            raise ToolError("No such ticket.")

    make_agent("close", "mail", guard_untrusted=False)
    start(client, tickets(owner, "Late"))


@pytest.mark.parametrize(
    ("numbers", "status", "actions", "runs"),
    [
        ([1], "succeeded", "Close: Done", 1),
        ([2], "not_done", "Close: Not done: it failed", 2),
        ([2, 1], "succeeded", "Close: Done", 1),
        ([1, 2], "partly_done", "Close: Done; Close: Not done: it failed", 1),
    ],
)
def test_only_a_row_of_which_nothing_was_done_is_retried(numbers, status, actions, runs, client):
    work(*(call("close", number=number) for number in numbers), "Over.")
    assert f"{status.replace('_', ' ').capitalize()}: 1" in words(client.get(url("change")))
    row = client.get(url("export")).getvalue().decode().splitlines()[1]
    assert f'"{status}"' in row
    assert row.endswith(f'"{actions}"')
    [batch] = client.get(reverse("admin:steward_batch_changelist")).context["listed"]
    assert batch.succeeded == (status == "succeeded")
    client.post(url("retry"))
    assert Run.objects.count() == runs


def test_a_rejected_change_is_not_a_success(client, clerk):
    work(call("mail", to="a@example.com"))
    with ScriptedModel("I did not send it."):
        decide(Run.objects.get(), clerk, approve=False)
    shown = words(client.get(url("change")))
    assert ("Not done: 1" in shown, "Mail: Rejected" in shown, "Succeeded" in shown) == (True, True, False)
    client.post(url("retry"))
    assert Run.objects.filter(status="queued").count() == 1
