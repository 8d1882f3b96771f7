import pytest

from benchmarks.chaos import run_chaos
from benchmarks.chaos_triggers import run_triggers


@pytest.mark.usefixtures("redis_server", "postgres_server")
@pytest.mark.timeout(300)
@pytest.mark.needs_redis
@pytest.mark.needs_postgres
def test_a_short_spell_of_chaos_loses_and_doubles_nothing():
    violations, facts = run_chaos(runs=60, seed=1)
    assert not any(violations.values()), violations
    assert facts["faults: kill"] >= 1
    assert facts["child runs"] >= 1


@pytest.mark.usefixtures("redis_server", "postgres_server")
@pytest.mark.timeout(600)
@pytest.mark.needs_redis
@pytest.mark.needs_postgres
def test_in_chaos_each_row_and_each_due_time_fires_once():
    violations, facts = run_triggers(rows=60, seed=1)
    assert not any(violations.values()), violations
    assert (facts["runs for rows"], facts["write-backs"]) == (60, 60)
    assert facts["runs for due times"] >= 3
    assert facts["faults: kill"] >= 1
