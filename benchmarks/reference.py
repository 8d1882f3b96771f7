"""What the benchmarks share: the reference job's model, a site to run it on, and the way they report."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import django
from django.core.management import call_command

from tests.support.isolation import site_variables
from tests.support.model_server import ModelServer, call, say
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis

QUESTION = "What is 15% of 2,450,000, plus 350,000?"
ANSWER = "717500" + " word" * 199
MODEL = "gpt-4o-mini"

# A budget far too large to be reached, so that every call is reserved and settled.
# It needs prices, which a server on this machine has only from its preset.
ADD_BUDGET = (
    "from agents.models import Budget, Preset; "
    "Preset.objects.update(input_price='0.15', cached_input_price='0.075', output_price='0.6'); "
    "Budget.objects.create(scope='site', period='day', cost=10**9)"
)


def reference_turn(body: dict[str, Any], answer: str = ANSWER) -> Any:
    """Two tool turns, then an answer in 200 pieces."""
    roles = [message["role"] for message in body["messages"]]
    results = roles[::-1].index("user") // 2
    turns = [
        call("calculate", operation="multiply", a=2450000, b=0.15),
        call("calculate", operation="add", a=367500, b=350000),
        say(answer),
    ]
    return turns[results]


@contextlib.contextmanager
def full_stack(**env: str) -> Iterator[tuple[ProbeSite, ModelServer]]:
    """A web process on Redis and PostgreSQL, with fsync on. Start its workers with `ready_workers`."""
    with ModelServer(flavour=None) as model, Redis() as redis, Postgres(durable=True) as postgres:
        env = {"OPENAI_MODEL": MODEL, **env}
        with ProbeSite(model, redis=redis, postgres=postgres, env=env) as site:
            site.shell(ADD_BUDGET)
            yield site, model


def become_a_site(home: str, model_url: str, **env: str) -> Any:
    """Set Django up in this process, as the standalone site with a budget. Returns a superuser."""
    for name in site_variables():
        del os.environ[name]
    os.environ.update(STEWARD_HOME=home, OPENAI_BASE_URL=model_url, OPENAI_MODEL=MODEL, **env)
    os.environ.update(STEWARD_ENV_FILE=os.devnull, DJANGO_SETTINGS_MODULE="project.settings")
    import project  # noqa: F401 (creates the Celery app)

    django.setup()
    call_command("migrate", verbosity=0)
    from django.contrib.auth import get_user_model

    from agents.services.site.setup import prepare_site

    prepare_site()
    exec(ADD_BUDGET)
    users = get_user_model().objects
    return users.filter(username="benchmark").first() or users.create_superuser("benchmark")


def resident_mb(pid: int, field: str = "VmRSS") -> float:
    with open(f"/proc/{pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


def report(*results: tuple[str, float, str, float]) -> None:
    """Print each (measure, value, "<=" or ">=", target), and exit with 1 if a target is missed."""
    report_as_they_come(results)


def report_as_they_come(results: Iterable[tuple[str, float, str, float]]) -> None:
    missed = False
    for measure, value, sign, target in results:
        met = value <= target if sign == "<=" else value >= target
        missed |= not met
        print(
            f"{'met   ' if met else 'MISSED'} {measure}: {value:.4g} (target {sign} {target:g})", flush=True
        )
    sys.exit(int(missed))
