from contextlib import suppress

import pytest
from django.contrib.auth.models import Group
from django.db import DatabaseError, connection, connections, transaction

from tools.execution.statements import classify

pytestmark = pytest.mark.postgres


def query(sql, alias="default"):
    with connections[alias].cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else None


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        ('SELECT "update", "set" FROM t WHERE a = \'; DELETE FROM t\' -- INSERT INTO', "read"),
        ("(SELECT 1) UNION (SELECT REPLACE(a, 'x', 'y') FROM t);", "read"),
        ("WITH a AS (SELECT $x$ DELETE FROM t $x$, E'\\' INTO') SELECT * FROM a", "read"),
        ("PRAGMA table_info(t)", "read"),
        ('ROLLBACK TO SAVEPOINT "s1"', "control"),
        ("/* SELECT */ delete from t", "write"),
        ("-- it's fine\nUPDATE t SET a = 'x'", "write"),
        ("SELECT 1; DROP TABLE t", "write"),
        ("WITH gone AS (DELETE/**/FROM t RETURNING *) SELECT * FROM gone", "write"),
        ("WITH a AS (SELECT 1) REPLACE INTO t SELECT * FROM a", "write"),
        ('EXPLAIN ANALYZE UPDATE "t" SET a = 1', "write"),
        ("SELECT * INTO copy FROM t", "write"),
        ("CALL tidy()", "write"),
        ("PRAGMA user_version = 3", "write"),
        ("SELECT 1; COMMIT", "commit"),
    ],
)
def test_statements_are_told_apart(sql, kind):
    assert classify(sql) == kind


@pytest.mark.usefixtures("either_db")
class TestInlineAndThreaded:
    def test_a_read_may_query_iterate_recover_and_return_a_queryset(self, calls):
        Group.objects.create(name="a")

        def read():
            with suppress(DatabaseError), transaction.atomic():
                query("SELECT * FROM no_such_table")
            with transaction.atomic():
                inside = [Group.objects.count() for _ in Group.objects.iterator()]
            return inside, [group.name for group in Group.objects.iterator()], Group.objects.values("name")

        assert calls.run("read", read).payload["result"] == [[1], ["a"], [{"name": "a"}]]
        Group.objects.create(name="still writable")

    def test_a_write_is_refused_even_if_the_tool_swallows_the_refusal(self, calls):
        def read():
            with suppress(Exception):
                Group.objects.create(name="a")

        outcome = calls.run("read", read)
        assert outcome.code == "write_refused"
        assert 'effect="write"' in outcome.payload["message"]
        assert not Group.objects.exists()

    def test_an_async_tool_is_guarded_too(self, calls):
        async def read():
            await Group.objects.acreate(name="a")

        assert calls.run("read", read).code == "write_refused"
        assert not Group.objects.exists()

    def test_postgres_refuses_a_function_that_writes(self, calls, postgres_only):
        query(
            "CREATE OR REPLACE FUNCTION add_group() RETURNS void LANGUAGE sql "
            "AS $$ INSERT INTO auth_group (name) VALUES ('a') $$"
        )
        assert calls.run("read", lambda: query("SELECT add_group()")).code == "write_refused"
        assert not Group.objects.exists()


@pytest.mark.parametrize("effect", ["read", "write"])
def test_another_database_may_be_read_but_not_written(calls, other_alias, effect):
    outcome = calls.run(effect, lambda: query("INSERT INTO notes VALUES ('a')", other_alias))
    assert outcome.code == "write_refused"
    assert calls.run(effect, lambda: query("SELECT count(*) FROM notes", other_alias)).payload["result"] == [
        [0]
    ]


def test_a_readers_atomic_block_does_not_lock_out_writers(transactional_db, calls):
    def read():
        with transaction.atomic():
            Group.objects.count()
            calls.hang()

    call = calls.start("read", read)
    calls.hanging.acquire()
    Group.objects.create(name="a")
    assert call.wait(0) is None


@pytest.mark.parametrize("effect", ["read", "write"])
def test_an_endless_query_is_ended_at_the_deadline(transactional_db, calls, effect):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    assert calls.run(effect, lambda: query(endless), timeout=0.2).code == "timeout"
    calls.finish()


def test_the_thread_gives_its_connection_back(transactional_db, calls):
    used = []
    assert calls.run("read", lambda: used.append((Group.objects.count(), connections["default"]))).ok
    assert used[0][1].connection is None
    assert not used[0][1].execute_wrappers


@pytest.mark.parametrize(("effect", "lost"), [("read", True), ("write", True), ("external", False)])
def test_a_lost_connection_is_reported_where_trying_again_is_safe(
    transactional_db, postgres_only, calls, effect, lost
):
    outcome = calls.run(effect, lambda: query("SELECT pg_terminate_backend(pg_backend_pid())"))
    assert (outcome.ok, outcome.lost_connection) == (False, lost)
    assert not calls.run(effect, lambda: query("SELECT * FROM no_such_table")).lost_connection


@pytest.mark.parametrize("effect", ["read", "write"])
def test_a_database_that_cannot_be_opened_counts_as_a_lost_connection(
    transactional_db, calls, monkeypatch, effect
):
    if connection.vendor != "sqlite":
        pytest.skip("a pool would keep its connections")
    with monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "NAME", connection.settings_dict["NAME"] + "/missing")
        assert calls.run(effect, lambda: Group.objects.count()).lost_connection
