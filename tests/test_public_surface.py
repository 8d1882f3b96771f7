"""Released names keep working, and `public_surface.txt` lists them."""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

from django.dispatch import Signal
from django.urls import URLResolver

from agents import signals, urls
from agents.conf import Settings
from agents.engine.question import AskOptions
from agents.management.commands.steward import Command

PINNED = Path(__file__).with_name("public_surface.txt")

# None stands for the module's `__all__`.
DOCUMENTED = {
    "agents": None,
    "agents.testing": None,
    "agents.admin.batches": "run_agent",
    "agents.admin_site": "GroupedAdminConfig GroupedIndexMixin",
    "agents.errors": "Conflict Forbidden",
    "agents.logs": "RunIdFilter",
    "agents.reports.spending": "totals",
    "agents.services.configuration": "save_agent",
    "agents.services.versions": "get_version publish_draft restore save_draft",
    "tools": None,
    "tools.http": "AddressRefused HttpError request",
    "tools.registry": "register unregister",
    "tools.testing": "call_tool",
}


def parameters(function):
    bare = [
        parameter.replace(
            annotation=parameter.empty,
            default=parameter.default if parameter.default is parameter.empty else ...,
        )
        for parameter in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=...")


def described(path, value):
    yield path + (parameters(value) if inspect.isfunction(value) else "")
    if inspect.isclass(value):
        for name in {*vars(value), *inspect.get_annotations(value)}:
            if not name.startswith("_"):
                yield from described(
                    f"{path}.{name}", inspect.isfunction(member := getattr(value, name, None)) and member
                )


def routes(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        elif not str(pattern.pattern).lstrip("^").startswith("chat/"):  # the chat page's own
            yield f"route /{prefix}{pattern.pattern}"


def commands():
    parser = Command().create_parser("manage.py", "steward")
    for name, command in parser._subparsers._group_actions[0].choices.items():
        for action in command._actions[1:]:
            yield f"command {name} {' '.join(action.option_strings) or action.dest.upper()}"


def surface():
    for path, names in DOCUMENTED.items():
        module = import_module(path)
        for name in names.split() if names else module.__all__:
            yield from described(f"{path}.{name}", getattr(module, name))
    yield from (f"ask option {field.name}" for field in dataclasses.fields(AskOptions))
    yield from (f"setting {name}" for name in dir(Settings) if name.isupper())
    public = {name for name, value in vars(signals).items() if isinstance(value, Signal)} - {"recording"}
    yield from (f"signal {name}" for name in public)
    yield from routes(urls.urlpatterns)
    yield from commands()


def test_nothing_public_is_lost_and_nothing_becomes_public_by_accident():
    pinned, present = set(PINNED.read_text().splitlines()), set(surface())
    assert pinned - present == set(), "These have been released, and must keep working."
    assert present - pinned == set(), f"Document these, and add them to {PINNED.name}."
