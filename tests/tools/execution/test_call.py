import contextvars
import json
import os
import subprocess
import sys
import threading
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group

from tools import OutcomeUnknown, Tool, ToolContext, ToolError, execution


def raising(error):
    def function():
        raise error

    return function


def test_a_result_is_wrapped_unless_it_has_a_status(calls):
    assert calls.run("read", lambda: (1, "a\0")).payload == {"status": "success", "result": [1, "a"]}
    assert calls.run("read", lambda: {"status": "paid"}).payload["result"] == {"status": "paid"}
    outcome = calls.run("read", lambda: {"status": "error", "why": "no"})
    assert (outcome.payload, outcome.ok, outcome.code) == (
        {"status": "error", "why": "no"},
        False,
        "tool_error",
    )


def test_a_tool_errors_text_goes_to_the_model(calls):
    outcome = calls.run("external", raising(ToolError("No such order.")))
    assert outcome.payload == {"status": "error", "message": "No such order."}
    assert (outcome.code, outcome.unknown) == ("tool_error", False)


@pytest.mark.parametrize("kind", [ValueError, SystemExit, KeyboardInterrupt])
def test_any_other_exception_is_kept_from_the_model(calls, kind):
    outcome = calls.run("read", raising(kind("hunter2")))
    assert outcome.code == "exception"
    assert "hunter2" in outcome.traceback
    assert "hunter2" not in str(outcome.payload)


def test_an_external_call_that_times_out_is_abandoned_or_says_so_is_unknown(calls):
    abandoned = calls.start("external", lambda: calls.hang())
    calls.hanging.acquire()
    assert abandoned.wait(0.01) is None
    assert 0 < abandoned.remaining() < 30
    outcomes = [
        abandoned.abandon(),
        calls.run("external", lambda: calls.hang(), timeout=0.05),
        calls.run("external", raising(OutcomeUnknown("No reply."))),
    ]
    assert [each.code for each in outcomes] == ["abandoned", "timeout", "tool_error"]
    assert all(each.unknown for each in outcomes)
    calls.finish()
    assert abandoned.wait() == outcomes[0]


def test_an_external_action_with_an_unreadable_result_is_not_to_be_repeated(calls):
    assert "Do not repeat" in calls.run("external", lambda: object()).payload["message"]


def test_abandoning_a_finished_call_gives_its_outcome(calls):
    call = calls.start("external", lambda: 1)
    calls.finish()
    assert call.abandon().ok


def test_reads_run_side_by_side_with_the_callers_context_variables(calls):
    tenant, together = contextvars.ContextVar("tenant"), threading.Barrier(3, timeout=10)
    tenant.set("acme")
    started = [calls.start("read", lambda: (together.wait(), tenant.get())) for _ in range(3)]
    assert sorted(call.wait().payload["result"] for call in started) == [[n, "acme"] for n in range(3)]


def test_a_hung_read_frees_its_place_and_time_in_the_queue_is_not_counted(calls, settings):
    settings.STEWARD = {"READ_THREADS": 1}
    hung = calls.start("read", lambda: calls.hang(), timeout=0.8)
    queued = calls.start("read", lambda: hung.remaining(), timeout=0.4)
    assert queued.wait().payload == {"status": "success", "result": 0}
    assert (hung.wait().code, hung.wait().unknown) == ("timeout", False)


def test_a_read_abandoned_in_the_queue_never_runs(calls, settings):
    settings.STEWARD = {"READ_THREADS": 1}
    ran = []
    calls.start("read", lambda: calls.hang())
    assert calls.start("read", lambda: ran.append(1)).abandon().code == "abandoned"
    assert calls.run("external", lambda: 1).ok
    calls.finish()
    assert not ran


def test_threads_are_reused(calls):
    assert len({id(thread) for thread in _threads_of(calls, 50)}) < 25


def _threads_of(calls, count):
    threads = []
    for _ in range(count):
        calls.run("read", lambda: threads.append(threading.current_thread()))
    return threads


@pytest.mark.slow
def test_a_hung_tool_does_not_keep_the_process_alive():
    code = (
        "import django, time; django.setup(); from tools import tool; from tools.testing import call_tool;"
        "print(call_tool(tool(effect='read', timeout=0.05)(lambda: time.sleep(600)))['message'])"
    )
    environment = {**os.environ, "DJANGO_SETTINGS_MODULE": "tests.settings"}
    assert b"timed out" in subprocess.check_output([sys.executable, "-c", code], env=environment, timeout=60)


class Rename(Tool):
    effect = "write"

    def get_definition(self):
        return {"type": "function", "function": {"name": "rename"}}

    async def execute(self, args, context):
        return await Group.objects.acount()

    def preview(self, args, context):
        if args.get("sneaky"):
            Group.objects.create(name="sneaky")
        return [{"field": "name", "before": Group.objects.count(), "after": Decimal("1.10")}]


@pytest.mark.django_db(transaction=True)
def test_a_preview_may_only_read():
    context = ToolContext(None)
    refused = execution.start_preview(Rename(), {"sneaky": True}, context).wait()
    assert not refused.ok
    assert "only read" in refused.payload["message"]
    assert execution.start_preview(Rename(), {}, context).wait().payload["result"] == [
        {"field": "name", "before": 0, "after": Decimal("1.10")}
    ]


def test_a_class_may_execute_asynchronously(db):
    assert execution.start(Rename(), {}, ToolContext(None)).wait().payload["result"] == 0


@pytest.mark.parametrize("piece", ["x", '"\\', "\n", "🛟"])
def test_a_long_result_is_cut_to_valid_json_with_a_notice(settings, piece):
    settings.STEWARD = {"MAX_TOOL_RESULT_CHARS": 500}
    text = execution.render({"status": "success", "result": piece * 1000})
    assert 490 < len(text) <= 500
    assert json.loads(text)["status"] == "success"
    assert "was cut" in json.loads(text)["notice"]
