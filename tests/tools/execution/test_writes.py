import sys
import threading
import time
from contextlib import suppress

import pytest
from django.contrib.auth.models import Group
from django.db import DatabaseError, connection, transaction

from tests.tools.execution.test_reads import query
from tools import ToolError, execution, tool

pytestmark = pytest.mark.postgres


class Fenced(BaseException):
    pass


def add(name="work"):
    return Group.objects.create(name=name).name


def add_step(outcome):
    assert connection.in_atomic_block
    add(f"step for {outcome.payload['result']}")


def names():
    return sorted(Group.objects.values_list("name", flat=True))


def refuse():
    raise ToolError("No.")


def swallow_an_integrity_error():
    with suppress(DatabaseError):
        add()


@pytest.mark.usefixtures("either_db")
class TestInlineAndThreaded:
    def test_a_write_commits_together_with_its_step(self, calls):
        assert calls.run("write", lambda: add(), add_step).ok
        assert names() == ["step for work", "work"]

    @pytest.mark.parametrize(
        ("then", "code"),
        [
            (refuse, "tool_error"),
            (lambda: {"status": "error", "message": "No."}, "tool_error"),
            (sys.exit, "exception"),
            (object, "exception"),
            (swallow_an_integrity_error, "exception"),
            (lambda: query("COMMIT"), "write_refused"),
            (lambda: time.sleep(0.4), "timeout"),
        ],
    )
    def test_a_write_that_fails_is_rolled_back(self, calls, then, code):
        timeout = 0.3 if code == "timeout" else None
        assert calls.run("write", lambda: add() and then(), add_step, timeout=timeout).code == code
        calls.finish()
        assert names() == []

    def test_an_async_write_is_inside_the_transaction(self, calls):
        async def write():
            await Group.objects.acreate(name="work")
            refuse()

        assert calls.run("write", write).code == "tool_error"
        assert names() == []

    def test_a_failed_fence_rolls_back_and_is_raised_to_the_caller(self, calls):
        def fence(outcome):
            raise Fenced

        call = calls.start("write", lambda: add(), fence)
        with pytest.raises(Fenced):
            call.wait()
        assert names() == []

    def test_a_step_that_cannot_be_stored_rolls_back(self, calls):
        assert calls.run("write", lambda: add(), lambda outcome: add()).code == "exception"
        assert names() == []

    def test_a_swallowed_raw_error_on_postgres_is_not_a_success(self, calls, postgres_only):
        def write():
            add()
            with suppress(DatabaseError):
                query("SELECT 1 / 0")

        assert calls.run("write", write).code == "exception"
        assert names() == []


@pytest.mark.usefixtures("transactional_db")
class TestOnItsOwnThread:
    @pytest.mark.parametrize("how", ["abandoned", "timeout"])
    def test_a_hung_write_frees_its_locks_and_never_commits(self, calls, how):
        def write():
            add()
            calls.hang()
            with suppress(Exception):
                add("late")

        call = calls.start("write", write, add_step, timeout=0.5 if how == "timeout" else None)
        assert calls.hanging.acquire(timeout=10)
        if how == "abandoned":
            call.abandon()
        add()  # Needs SQLite's write lock, or PostgreSQL's lock on the unique name.
        assert call.wait().code == how
        calls.finish()
        assert names() == ["work"]

    def test_abandoning_a_write_that_is_committing_gives_its_real_outcome(self, calls):
        call = calls.start("write", lambda: add(), lambda outcome: calls.hang())
        calls.hanging.acquire()
        threading.Timer(0.1, calls.finish).start()
        assert call.abandon().ok
        assert names() == ["work"]

    def test_whenever_a_write_is_abandoned_its_outcome_tells_the_truth(self, calls):
        committed = []
        for number in range(60):
            call = calls.start("write", _adding(str(number)))
            call.wait(number**2 / 100_000)
            if call.abandon().ok:
                committed.append(str(number))
        calls.finish()
        assert names() == sorted(committed)

    @pytest.mark.parametrize("hook", [refuse, sys.exit])
    def test_a_commit_hook_that_fails_does_not_undo_success(self, calls, hook):
        assert calls.run("write", lambda: (add(), transaction.on_commit(hook))).ok
        assert names() == ["work"]

    def test_a_constraint_that_fails_at_commit_is_a_failure(self, calls):
        link = Group.permissions.through.objects
        outcome = calls.run("write", lambda: link.create(group_id=10**6, permission_id=10**6).pk, add_step)
        assert (outcome.code, outcome.lost_connection) == ("exception", False)
        assert names() == []

    def test_a_connection_lost_before_the_commit_is_reported(self, calls, postgres_only):
        def cut_off(outcome):
            other = connection.copy()
            with other.cursor() as cursor:
                cursor.execute(
                    "SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid]
                )
            other.close()

        assert calls.run("write", lambda: add(), cut_off).lost_connection
        assert names() == []

    def test_postgres_limits_the_transaction_itself(self, calls, postgres_only):
        limits = (
            "SELECT setting::int FROM pg_settings "
            "WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout')"
        )
        rows = calls.run("write", lambda: query(limits), timeout=5).payload["result"]
        assert [0 < limit <= 6000 for [limit] in rows] == [True, True]


def _adding(name):
    return lambda: add(name)


def test_a_writes_timeout_is_a_third_of_the_lease_at_most(settings):
    settings.STEWARD = {"LEASE_SECONDS": 6}
    tools = [tool(effect=effect, timeout=60)(names) for effect in ("write", "external")]
    assert [execution.timeout_of(each) for each in tools] == [2, 60]
