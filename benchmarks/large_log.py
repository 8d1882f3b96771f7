"""Pages and checks at 1,000,000 steps against 100,000, on PostgreSQL.

python -m benchmarks.large_log
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.db import connection, transaction

import agents
from benchmarks.reference import QUESTION, become_a_site, model_server, reference_turn, report
from tests.support.services import Postgres

if TYPE_CHECKING:
    from agents.models import Run

STEPS_PER_RUN = 5


def copy_run(run: Any, first: int, last: int) -> None:
    """Copies of one real run and its steps, a minute apart."""
    new_id, shift = "md5(n::text)::uuid", "- n * interval '1 minute'"
    changes = {
        run._meta: ("id", {"id": new_id, "conversation_id": "NULL", "created_at": f"created_at {shift}"}),
        run.steps.model._meta: ("run_id", {"id": "", "run_id": new_id, "started_at": f"started_at {shift}"}),
    }
    with connection.cursor() as cursor:
        for meta, (link, changed) in changes.items():
            values = {
                field.column: changed.get(field.column, f'"{field.column}"') for field in meta.concrete_fields
            }
            values = {f'"{column}"': value for column, value in values.items() if value}
            cursor.execute(
                f"INSERT INTO {meta.db_table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
                f"FROM {meta.db_table}, generate_series(%s::int, %s::int) n WHERE {link} = %s",
                [first, last, run.pk],
            )
        cursor.execute("VACUUM ANALYZE")


def measures(run: "Run") -> dict[str, Callable[[], object]]:
    from django.test import Client

    from agents.accounting import budgets
    from agents.definitions.configuration import current_presets
    from agents.engine.worker import sweep
    from agents.principals import Principal

    asker = Principal.behind(run)
    client = Client(SERVER_NAME="localhost")
    client.force_login(asker.user)
    step = run.steps.get(position=0)
    preset = current_presets()[step.preset]

    def page(path: str) -> None:
        if client.get(f"/admin/steward/{path}").status_code != 200:
            raise RuntimeError(f"The page {path!r} did not load.")

    @transaction.atomic
    def check_budget() -> None:
        budgets.reserve(budgets.applying_to([run], preset, asker), [run], step, preset)

    def sweep_once() -> None:
        sweep.recover_abandoned()
        sweep.expire_approvals()
        sweep.due_runs(200)

    return {
        "Run list": lambda: page("run/"),
        "Run page": lambda: page(f"run/{run.pk}/change/"),
        "Dashboard": lambda: page(""),
        "Budget check": check_budget,
        "Sweep": sweep_once,
    }


def median_ms(function: Callable[[], object]) -> float:
    times = []
    for _ in range(25):
        start = time.perf_counter()
        function()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times[5:])


def main() -> None:
    with model_server() as model, Postgres() as postgres, tempfile.TemporaryDirectory() as home:
        model.respond = reference_turn
        user = become_a_site(home, model.url, DATABASE_URL=postgres.url)
        run = agents.run("assistant", QUESTION, user=user)
        timed, results, have = measures(run), [], 1
        for steps in (100_000, 1_000_000):
            copy_run(run, have, (have := steps // STEPS_PER_RUN) - 1)
            results.append({name: median_ms(function) for name, function in timed.items()})
            print(
                f"{run.steps.model.objects.count():9,} steps:",
                *(f"{k} {v:.1f} ms;" for k, v in results[-1].items()),
            )
    report(*((name, results[1][name] / results[0][name], "<=", 2) for name in timed))


if __name__ == "__main__":
    main()
