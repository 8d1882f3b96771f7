import asyncio
import threading

import pytest
from asgiref.sync import async_to_sync
from django.db import transaction

import agents
from agents.models import Run
from agents.testing import ScriptedModel, call
from tests.support.agent_kit import make_agent

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


def test_gathered_runs_go_side_by_side_and_leave_the_caller_its_queries(owner, add_tool):
    together = threading.Barrier(3, timeout=20)
    entered = threading.Semaphore(0)

    @add_tool(effect="read")
    def meet():
        entered.release()
        together.wait()

    async def look():
        for _ in range(2):
            assert await asyncio.to_thread(entered.acquire, timeout=20)
        running = await Run.objects.filter(status="running").acount()
        together.wait()
        return running

    async def view():
        return await asyncio.gather(*(agents.arun("helper", text, user=owner) for text in "AB"), look())

    make_agent("meet")
    with ScriptedModel(call("meet"), call("meet"), "Met.", "Met."):
        *runs, running = async_to_sync(view)()
    assert ([(run.message, run.answer) for run in runs], running) == ([("A", "Met."), ("B", "Met.")], 2)


def test_they_treat_a_transaction_and_bad_input_as_the_plain_forms_do(owner):
    make_agent()
    with pytest.raises(agents.StewardError, match="nobody"):
        async_to_sync(agents.arun)("nobody", "Hi", user=owner)
    with ScriptedModel(), transaction.atomic():
        with pytest.raises(transaction.TransactionManagementError):
            async_to_sync(agents.arun)("helper", "Hi", user=owner)
        run = async_to_sync(agents.astart)("helper", "Hi", user=owner, stateless=True)
        assert (run.status, run.conversation) == ("queued", None)
        transaction.set_rollback(True)
    assert not Run.objects.exists()
