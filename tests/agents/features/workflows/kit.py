from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration.saving import save_agent


def make_workflow(*steps, name="flow", by=SITE, **settings):
    """Through the service, so its steps are checked."""
    return save_agent(Actor(by), {"name": name, "audience": "users", "steps": list(steps), **settings})


def add(key, a, b, **options):
    return {"key": key, "tool": "calculate", "args": {"operation": "add", "a": a, "b": b}, **options}


def note(key, text, **options):
    return {"key": key, "tool": "note", "args": {"text": text}, **options}


def path(run):
    return [(step.action, step.error_code or step.status) for step in run.steps.order_by("position")]
