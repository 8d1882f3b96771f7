"""What a feature brings to the core. Django loads this before any model, so it imports none."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from django.http import HttpRequest

if TYPE_CHECKING:
    from datetime import date

    from agents.definitions.contract import AgentInterface
    from agents.definitions.spec import AgentSpec
    from agents.engine import Execution, OwnTool, Question
    from agents.models import Run, Step
    from agents.reports.notices import Notice
    from agents.retention.purging import Rule
    from agents.services.access import Actor
    from agents.services.configuration.agent_edit import Edit
    from agents.services.configuration.inventory import Inventory
    from agents.services.configuration.references import Reference
    from agents.services.runs.citations import Said
    from agents.services.site.doctor import Check
    from agents.transfer.sections import Section

Link = tuple[Any, str]  # a label and an address, which is empty for someone who may not follow it


class Remark(NamedTuple):
    """What staff who answer a conversation should know about it."""

    conversation_id: Any
    at: Any
    text: str
    is_trouble: bool


@dataclass(frozen=True, kw_only=True)
class Feature:
    """The value of `feature` in a feature's module of that name. Its `models` and `admin` load by name."""

    # For groups of the admin's index: its models by class name, with what each is for.
    index: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # For the admin's pages: "run" gets the request and a run, "agent" and "draft" an agent's name.
    links: Mapping[str, Callable[[HttpRequest, Any], Link]] = field(default_factory=dict)
    # HTML for a run's page, given the run and its own steps.
    panel: Callable[["Run", Sequence["Step"]], str] = lambda run, steps: ""
    remarks: Callable[[Any], Iterable[Remark]] = lambda conversations: ()  # about those with these ids
    notices: Callable[[HttpRequest], Iterable["Notice"]] = lambda request: ()  # for the dashboard
    # For the dashboard: a title, a figure and a line under it, for these days and this agent or all.
    tiles: Callable[["date", str], Iterable[tuple[Any, str, str]]] = lambda since, agent: ()
    site_address: Callable[[], str] = lambda: ""  # if an administrator has told it that
    routes: str = ""  # a URLconf, included in `agents.urls`
    commands: Mapping[str, str] = field(default_factory=dict)  # subcommands of `steward`, as modules
    checks: Mapping[str, "Check"] = field(default_factory=dict)  # for `steward doctor`, by topic
    sections: Sequence["Section"] = ()  # of the configuration file
    references: Sequence["Reference"] = ()
    origins: Sequence[str] = ()  # the `via` of the runs that it starts
    api: str = ""  # a URLconf, included under `api/v1/` and in its schema
    # The agent that these settings describe, if it is of a kind that the feature brings.
    builds: Callable[["AgentSpec"], "AgentInterface | None"] = lambda agent: None
    # Why an edit of an agent cannot be saved, by setting.
    objections: Callable[["Edit", "Inventory"], Mapping[str, Any]] = lambda edit, inventory: {}
    # What an agent's settings give it. It reads no rows, so that a replay decides the same.
    tools: Callable[["AgentSpec"], Iterable["OwnTool"]] = lambda agent: ()
    # Text for the model to read beside a message. It may take steps, which a replay then finds finished.
    context: Callable[["Execution", "Question", str], str] = lambda execution, question, message: ""
    # For each text that an agent said, the sources that it cites and the actor may read.
    citations: Callable[["Actor", Sequence["Said"]], list[list[dict[str, Any]]]] | None = None
    chores: Mapping[Callable[[], object], float] = field(default_factory=dict)  # and the seconds between
    retention: Callable[[], Iterable["Rule"]] = lambda: ()
    forget_user: Callable[[Any], object] = lambda user: None  # in the transaction that deletes one


def import_all(part: str) -> list[Any]:
    """The module of that name, from each feature that has one."""
    paths = [f"{name}.{part}" for name in import_module("agents.features").NAMES]
    return [import_module(path) for path in paths if find_spec(path)]


@functools.cache
def features() -> list[Feature]:
    return [module.feature for module in import_all("feature")]


def links(request: HttpRequest, page: str, subject: Any) -> list[Link]:
    found = (each.links[page](request, subject) for each in features() if page in each.links)
    return [(label, address) for label, address in found if address]


def remarks(conversations: Any) -> list[Remark]:
    return [remark for each in features() for remark in each.remarks(conversations)]
