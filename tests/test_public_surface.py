"""Released names keep working. `public_surface.txt` lists them, and no more than the manual describes."""

import argparse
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
from agents.features.workflows.shape import KINDS
from agents.management.commands.steward import Command
from agents.models import Run
from agents.models.api_key import SCOPES
from agents.services import access
from agents.transfer.sections import sections

PINNED = Path(__file__).with_name("public_surface.txt")
ROOT = Path(__file__).parents[1]
MANUAL = [
    page.read_text()
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if page.name != "architecture.md"
]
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
    "explain",
    "is_too_late",
    "known",
    "notice_for_asker",
    "only_by_name",
    "poll",
    "send_template",
    "source",
    "status",
    "turns",
    "window",
}
INTERNAL_ARGUMENTS = {"detail", "is_too_late", "stamp"}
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
# The chat page's own requests, what answers an unknown address, and pages whose links Steward hands out.
INTERNAL_ROUTE = re.compile(r"^\^?chat/|unknown|asset| connection$| channel-link$")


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


def commands(parser, prefix="command"):
    for action in parser._actions[1:]:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield f"{prefix} {name}"
                yield from commands(command, f"{prefix} {name}")
        elif prefix != "command":  # The options before a subcommand are Django's.
            yield f"{prefix} {' '.join(action.option_strings) or action.dest.upper()}"


def variables():
    source = (ROOT / "project/settings.py").read_text()
    return (f"variable {name}" for name in re.findall(r'env\.\w+\("([A-Z_]+)"', source))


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
    yield from commands(Command().create_parser("manage.py", "steward"))
    yield from variables()
    for kind, (_label, keys) in KINDS.items():
        yield from (f"workflow step {kind}.{key}" for key in ("key", "when", kind, *keys))
    yield from file_keys(sections())


def test_nothing_public_is_lost_and_nothing_becomes_public_by_accident():
    pinned, present = set(PINNED.read_text().splitlines()), set(surface())
    assert pinned - present == set(), "These have been released, and must keep working."
    assert present - pinned == set(), f"Document these, and add them to {PINNED.name}."


def test_all_that_the_manual_imports_is_pinned():
    manual = "\n".join(MANUAL)
    pinned = PINNED.read_text().replace("\nsignal ", "\nagents.signals.")
    for module, names in re.findall(r"(?m)^from ((?:agents|tools)[\w.]*) import ([\w, ]+)", manual):
        for name in names.split(", "):
            assert re.search(rf"(?m)^{module}\.{name}\b", pinned), f"{module}.{name}"


def test_every_path_that_the_manual_names_is_pinned():
    pinned = PINNED.read_text() + "agents.signals\nagents.urls"
    paths = re.findall(r"`((?:agents|tools)(?:\.\w+)+)", "\n".join(MANUAL))
    assert [path for path in paths if not re.search(rf"(?m)^{re.escape(path)}\b", pinned)] == []


def is_described(name):
    """Whether the manual spells the name as code. A member or a subcommand needs its owner on that page."""
    if name.startswith("route "):
        # The manual leaves the list of REST routes to the site's own reference, which is made from them.
        path = re.sub(r"\(.*\)|<.*?>", "NAME", name.split()[1]).rstrip("?")
        return path.startswith("/api/v1/") or any(f"`{path}`" in page for page in MANUAL)
    words = re.split(r"[ .]", name)
    if words[0] == "command":
        wanted = [word for word in words[1:] if not word.isupper()]
    else:
        # `AbstractAgent` takes an agent's settings, which have a page of their own.
        is_member = words[-2][0].isupper() and words[-2] != "AbstractAgent"
        wanted = words[-2:] if is_member else words[-1:]
    codes = (" ".join(re.findall(r"(?s)```.*?```|`[^`]+`", page)) for page in MANUAL)
    return any(all(re.search(rf"(?<!\w){word}\b", code) for word in wanted) for code in codes)


def test_the_manual_describes_every_name_that_is_not_released_yet():
    def names(file):
        return {re.sub(r"^([\w.]+)\(.*", r"\1", line) for line in file.read_text().splitlines()}

    new = names(PINNED).difference(*map(names, ROOT.glob("tests/releases/*/public_surface.txt")))
    missing = sorted(name for name in new if not is_described(name))
    assert not missing, f"Describe these in the manual, or do not pin them: {missing}"
