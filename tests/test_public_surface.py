"""Released names keep working, and `public_surface.txt` lists them."""

import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path

from django.dispatch import Signal
from django.urls import URLResolver

from agents import signals, urls
from agents.conf import Settings
from agents.engine.steps.question import AskOptions
from agents.features.webhooks.models import EVENTS
from agents.management.commands.steward import Command
from agents.models import Run
from agents.models.api_key import SCOPES
from agents.services import access
from agents.transfer.sections import sections

PINNED = Path(__file__).with_name("public_surface.txt")
ROOT = Path(__file__).parents[1]
# Public with their arguments and members. None stands for the module's `__all__`.
DOCUMENTED = {
    "agents": None,
    "agents.testing": None,
    "agents.admin.batches": "run_agent",
    "agents.errors": "Conflict Forbidden",
    "agents.features.channels": None,
    "agents.reports.spending": "totals",
    "agents.services.configuration": "save_agent",
    "agents.services.versions": "get_version publish_draft restore save_draft",
    "agents.templatetags.steward": "steward_chat",
    "tools": None,
    "tools.http": "AddressRefused HttpError request",
    "tools.registry": "register unregister",
    "tools.testing": "call_tool",
}
# Members and arguments of those that only Steward uses.
INTERNAL_MEMBERS = {
    "approval_for",
    "confirm_after_untrusted",
    "detail",
    "do_not_call_in_templates",
    "edition",
    "known",
    "notice_for_asker",
    "only_by_name",
    "source",
    "status",
    "turns",
}
INTERNAL_ARGUMENTS = {"detail", "stamp"}
# Public by name alone.
NAMED = {
    "agents.admin_site": "GroupedAdminConfig GroupedIndexMixin",
    "agents.asgi": "Door",
    "agents.logs": "RunIdFilter",
    "agents.models": "Spending",
    "agents.services.access": "Actor",
    "tools.secrets": "SecretField",
}
RUN_FIELDS = "id agent conversation status answer data error usage approvals parent_id"
# The chat page's own requests, and what answers an unknown address.
INTERNAL_ROUTE = re.compile(r"^\^?chat/|unknown|asset")


def parameters(function):
    bare = [
        parameter.replace(
            annotation=parameter.empty,
            default=parameter.default if parameter.default is parameter.empty else ...,
        )
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in INTERNAL_ARGUMENTS
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=...")


def described(path, value):
    is_built = inspect.isclass(value) and inspect.isfunction(vars(value).get("__init__"))
    has_signature = inspect.isfunction(value) or (is_built and not getattr(value, "_is_protocol", False))
    yield path + (parameters(value) if has_signature else "")
    if inspect.isclass(value):
        assigned = re.findall(r"self\.(\w+)(?:: .*)? = ", inspect.getsource(value))
        for name in {*vars(value), *inspect.get_annotations(value), *assigned} - INTERNAL_MEMBERS:
            if not name.startswith("_"):
                member = getattr(value, name, None)
                yield from described(f"{path}.{name}", inspect.isfunction(member) and member)


def routes(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        elif not INTERNAL_ROUTE.search(f"{pattern.pattern} {pattern.name}"):
            route = f"route /{prefix}{str(pattern.pattern).strip('^$')}"
            view = getattr(pattern.callback, "cls", None)
            methods = [name for name in ("get", "post", "patch", "delete") if hasattr(view, name)]
            yield from [f"{route} {method.upper()}" for method in methods] or [route]


def commands():
    parser = Command().create_parser("manage.py", "steward")
    for name, command in parser._subparsers._group_actions[0].choices.items():
        yield f"command {name}"
        for action in command._actions[1:]:
            yield f"command {name} {' '.join(action.option_strings) or action.dest.upper()}"


def file_keys(listed, prefix=""):
    """They are the names of the models' fields, so renaming a field would break people's files."""
    for section in listed:
        yield from (f"file key {prefix}{section.name}.{key}" for key in [*section.fields, *section.secrets])
        yield from file_keys(section.children, f"{section.name}.")


def surface():
    for path, names in DOCUMENTED.items():
        module = import_module(path)
        for name in names.split() if names else module.__all__:
            yield from described(f"{path}.{name}", getattr(module, name))
    for path, names in NAMED.items():
        yield from (f"{path}.{name}" for name in names.split() if hasattr(import_module(path), name))
    yield from (f"run field {name}" for name in RUN_FIELDS.split() if hasattr(Run, name))
    yield from (f"ask option {field.name}" for field in dataclasses.fields(AskOptions))
    yield from (f"setting {name}" for name in dir(Settings) if name.isupper())
    public = {name for name, value in vars(signals).items() if isinstance(value, Signal)}
    yield from (f"signal {name}" for name in public)
    yield from (
        f"permission {name}" for name in (access.READ_LOGS, access.APPROVE, access.CANCEL, access.HANDLE)
    )
    yield from (f"key scope {name}" for name in SCOPES)
    yield from (f"webhook event {name}" for name in EVENTS)
    yield from routes(urls.urlpatterns)
    yield from commands()
    yield from file_keys(sections())


def test_nothing_public_is_lost_and_nothing_becomes_public_by_accident():
    pinned, present = set(PINNED.read_text().splitlines()), set(surface())
    assert pinned - present == set(), "These have been released, and must keep working."
    assert present - pinned == set(), f"Document these, and add them to {PINNED.name}."


def test_all_that_the_manual_imports_is_pinned():
    manual = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    pinned = PINNED.read_text().replace("\nsignal ", "\nagents.signals.")
    for module, names in re.findall(r"(?m)^from ((?:agents|tools)[\w.]*) import ([\w, ]+)", manual):
        for name in names.split(", "):
            assert re.search(rf"(?m)^{module}\.{name}\b", pinned), f"{module}.{name}"
