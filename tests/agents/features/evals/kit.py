"""Runs suites inside a test's transaction, where no worker and no signal after commit moves them on."""

from agents.features.evals import progress, suites
from agents.features.evals.models import EvalCase
from agents.services.access import Actor
from agents.testing import finish


def add_case(name="case", agent="helper", message="Hi", **fields):
    case = EvalCase(agent=agent, name=name, message=message, **fields)
    case.full_clean()
    case.save()
    return case


def begin(user, agent="helper", **plan):
    return suites.start(Actor(user), suites.Plan(agent=agent, **{"parallel": 1, **plan}))[0]


def complete(suite):
    for _ in range(100):
        for run in progress.active_runs(suite.pk):
            finish(run)
        progress.advance_all()
        suite.refresh_from_db()
        if suite.finished_at:
            return list(suite.results.all())
    raise AssertionError("The suite never ends.")


def run_suite(user, **plan):
    return complete(begin(user, **plan))
