"""What staff decided is the business's record."""

from datetime import timedelta

import pytest
from django.db.models import F

import agents
from agents.models import Approval
from agents.retention.purging import purge
from agents.testing import ScriptedModel, call, decide
from tests.agents.admin.pages import INBOX, words
from tests.agents.retention.traces import where
from tests.support.agent_kit import grant, make_agent

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

RECORD = {"Approval.arguments", "Approval.changes", "Approval.reason"}


@pytest.fixture(params=[True, False], ids=["approved", "rejected"])
def decided(request, add_tool, owner, staff):
    """A refund that staff decided, in a conversation that its customer then deleted."""
    preview = [{"field": "amount", "before": 0, "after": "kept-60"}]

    @add_tool(effect="external", approval="staff", sensitive=["pin"], preview=lambda args, context: preview)
    def refund(order: str, pin: str):
        return "private-result"

    make_agent("refund")
    with ScriptedModel(call("refund", order="kept-1001", pin="private-pin"), "private-answer"):
        run = agents.run("helper", "private-question", user=owner)
        decide(run, grant(staff, "steward.decide_approval"), approve=request.param, reason="kept-reason")
    run.conversation.delete()


def test_it_outlives_the_conversation_without_its_secrets(decided, client, staff):
    purge()
    assert (where("kept-"), where("private-")) == (RECORD, set())
    client.force_login(staff)
    shown = words(client.get(INBOX, {"tab": "decided"}))
    assert all(text in shown for text in ("kept-1001", "kept-60", "kept-reason", "for owner"))


def test_it_goes_with_the_user(decided, owner):
    owner.delete()
    assert where("kept-") == set()


@pytest.mark.parametrize("period", ["KEEP_PAYLOADS_DAYS", "KEEP_CONVERSATIONS_DAYS"])
def test_it_goes_with_retention(period, decided, configure):
    configure(**{period: 30})
    purge()
    assert where("kept-") == RECORD
    Approval.objects.update(decided_at=F("decided_at") - timedelta(days=31))
    purge()
    assert where("kept-") == set()
