"""What the benchmarks share: the reference job's model, a site to run it on, and the way they report."""

import atexit
import contextlib
import functools
import os
import shutil
import ssl
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import django
from django.core.management import call_command

from tests.support.certificates import self_signed
from tests.support.isolation import site_variables
from tests.support.model_server import ModelServer, call, calls, say
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis
from tests.support.site import MANAGE

QUESTION = "What is 15% of 2,450,000, plus 350,000?"
ANSWER = "717500" + " word" * 199
MODEL = "gpt-4o-mini"
SUMS = [{"operation": "multiply", "a": 2450000, "b": 0.15}, {"operation": "add", "a": 367500, "b": 350000}]
PACE = 0.02  # 50 pieces a second, as from a hosted model

# A budget far too large to be reached, so that every call is reserved and settled.
# It needs prices, which a server on this machine has only from its preset.
ADD_BUDGET = (
    "from agents.models import Budget, Preset; "
    "Preset.objects.update(input_price='0.15', cached_input_price='0.075', output_price='0.6'); "
    "Budget.objects.create(scope='site', period='day', cost=10**9)"
)


def reference_turn(body: dict[str, Any], answer: str = ANSWER, pace: float = PACE) -> Any:
    """Two tool turns, then an answer in 200 pieces. Each piece of a turn comes after `pace` seconds."""
    roles = [message["role"] for message in body["messages"]]
    results = roles[::-1].index("user") // 2
    if results == 2:
        return say(answer, delay=pace)
    return calls(call("calculate", SUMS[results]), delay=pace)


@functools.cache
def tls() -> ssl.SSLContext:
    """For a model's mock. This process and all that it starts from now on trust it."""
    atexit.register(shutil.rmtree, home := tempfile.mkdtemp())
    os.environ["SSL_CERT_FILE"] = f"{home}/server.pem"
    return self_signed(Path(home, "server.pem"))


def model_server() -> ModelServer:
    return ModelServer(flavour=None, tls=tls())


@contextlib.contextmanager
def site_for(model: Any, manage: Sequence[str] = MANAGE, **env: str) -> Iterator[ProbeSite]:
    """A web process on Redis and PostgreSQL, with fsync on. Start its workers with `ready_workers`."""
    with Redis() as redis, Postgres(durable=True) as postgres:
        env = {"OPENAI_MODEL": MODEL, **env}
        with ProbeSite(model, redis=redis, postgres=postgres, env=env, manage=manage) as site:
            site.shell(ADD_BUDGET)
            yield site


@contextlib.contextmanager
def full_stack(**env: str) -> Iterator[tuple[ProbeSite, ModelServer]]:
    with model_server() as model, site_for(model, **env) as site:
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


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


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
