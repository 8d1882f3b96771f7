import pytest

from benchmarks.chaos import run_chaos


@pytest.mark.usefixtures("redis_server", "postgres_server")
@pytest.mark.timeout(300)
@pytest.mark.needs_redis
@pytest.mark.needs_postgres
def test_a_short_spell_of_chaos_loses_and_doubles_nothing():
    violations, facts = run_chaos(runs=60, seed=1)
    assert not any(violations.values()), violations
    assert facts["faults: kill"] >= 1
    assert facts["child runs"] >= 1
