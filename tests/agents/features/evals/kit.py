"""Runs suites inside a test's transaction, where no worker and no signal after commit moves them on."""

from django.urls import reverse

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


def url(name, *arguments):
    return reverse(f"admin:steward_{name}", args=arguments)


def submit(client, address, **changes):
    """Sends a case's form as it was shown, but for some changes."""
    form = client.get(address).context["adminform"].form
    data = {field.name: "" if field.value() is None else field.value() for field in form} | changes
    data |= {field.html_initial_name: field.initial for field in form if field.field.show_hidden_initial}
    for name in {"calls", "history", "tool_results"} & data.keys():
        for row in data.pop(name):
            for column, text in zip(("choice", "text", "more"), row, strict=False):
                data.setdefault(f"{name}_{column}", []).append(text)
    return client.post(address, data)
