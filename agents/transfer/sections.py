"""What a configuration file holds. A model joins it with one `Section`, here or in its feature."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import methodcaller
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Model, Q, QuerySet

from agents.feature import features
from agents.models import Agent, ApiKey, Budget, Preset, Provider, PublishedTool, Tone
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import AGENT, Target, references
from agents.services.configuration.saving import delete_agent, save_agent
from tools.models import (
    HttpParameter,
    HttpSource,
    McpServer,
    McpTool,
    ModelSource,
    SignIn,
    ToolGroup,
    ToolPolicy,
)
from tools.secrets import SecretField

VERSION = 1


@dataclass(frozen=True)
class Section:
    """A list in the file. Its entries hold the model's editable fields, with relations by natural key."""

    name: str  # for a list inside an entry, the related name
    model: Any
    key: tuple[str, ...] = ("name",)
    children: tuple["Section", ...] = ()
    without: tuple[str, ...] = ()
    among: Q = field(default_factory=Q)  # its rows, where two sections share a table
    exported: Q = field(default_factory=Q)
    only_one: str = ""  # a switch that one entry at most turns on
    repeatable: bool = False  # rows may share a key, and are then matched in order
    before_agents: bool = False  # a feature's section, if agents name its rows
    # The keys of the entries of this same list that an entry's values name, and that are saved before it.
    needs: Callable[[dict[str, Any]], Iterable[str]] = lambda values: ()
    check: Callable[[Any], None] | None = None  # once a row's children are saved
    save: Callable[[Any, dict[str, Any]], Model] | None = None  # instead of the model's own `save`
    remove: Callable[[Any], object] = methodcaller("delete")  # when a file no longer names the row

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The key comes first and long texts last, which reads best."""
        found = [
            each
            for each in [*self.model._meta.fields, *self.model._meta.many_to_many]
            if each.editable and not each.primary_key and not isinstance(each, SecretField)
        ]
        found.sort(key=lambda each: (each.name not in self.key, each.get_internal_type() == "TextField"))
        return {each.name: each for each in found if each.name not in self.without}

    @cached_property
    def secrets(self) -> dict[str, str]:
        """The column of each secret, by its name in a file."""
        columns = [each.name for each in self.model._meta.fields if isinstance(each, SecretField)]
        return {"api_key" if name == "encrypted_key" else name: name for name in columns}

    @cached_property
    def names(self) -> dict[str, Target]:
        """The fields that name something by plain text, and not by a foreign key."""
        return {
            each.key: each.target for each in references(self.model) if not self.fields[each.key].is_relation
        }

    def rows(self) -> QuerySet[Any]:
        related = [name for name, each in self.fields.items() if each.is_relation]
        lists = [child.name for child in self.children]
        return (
            self.model._default_manager.filter(self.among).prefetch_related(*related, *lists).order_by("pk")
        )

    def identity(self, values: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(str(values[name] or "") for name in self.key)


def sections() -> list[Section]:
    added = [section for each in features() for section in each.sections]
    early = [section for section in added if section.before_agents]
    return [*_CORE, *early, *_FROM_AGENTS, *(section for section in added if not section.before_agents)]


def section_of(model: type[Model]) -> Section:
    return next(section for section in sections() if section.model is model)


def key_field(model: type[Model]) -> str:
    """The field by which other entries refer to a row of this model."""
    if username := getattr(model, "USERNAME_FIELD", ""):
        return username
    return "prefix" if model is ApiKey else section_of(model).key[0]


def _save_agent(row: Agent | None, values: dict[str, Any]) -> Agent:
    """The service refuses a delegate that comes later in the file, so that is added as a version of its own.

    The import checks every name at its end.
    """
    inventory, ready = Inventory(), {}
    for key, target in section_of(Agent).names.items():
        known = {*target.names(inventory), *getattr(row, key, ()), *[values["name"]] * (target is AGENT)}
        ready[key] = [name for name in values[key] if name in known]
    row = save_agent(Actor(SITE), values | ready, agent=row)
    if later := {key: values[key] for key, names in ready.items() if values[key] != names}:
        vars(row).update(later)
        row.save()
    return row


def _check_parameters(source: HttpSource) -> None:
    source.clean_parameters(list(source.parameters.all()))


# A section comes after those that its foreign keys lead to.
_CORE = [
    Section("providers", Provider),
    Section("presets", Preset, ("key",), only_one="active"),
    Section("tones", Tone, ("key",)),
    Section(
        "groups",
        Group,
        without=("permissions",),
        remove=lambda group: None,  # the rest of the site uses groups too
        exported=Q(steward_agents__isnull=False)
        | Q(steward_budgets__isnull=False)
        | Q(steward_knowledge__isnull=False)
        | Q(steward_published_tools__isnull=False),
    ),
    Section("model_sources", ModelSource),
    Section("sign_ins", SignIn),
    Section(
        "http_tools",
        HttpSource,
        children=(Section("parameters", HttpParameter, without=("source",)),),
        check=_check_parameters,
    ),
    Section("mcp_servers", McpServer, children=(Section("tools", McpTool, without=("server",)),)),
    Section("tool_groups", ToolGroup),
    Section("tool_policies", ToolPolicy, ("tool",)),
    Section("published_tools", PublishedTool, ("tool",)),
]
_FROM_AGENTS = [
    Section(
        "agents",
        Agent,
        without=("steps",),
        among=Q(steps=[]),
        save=_save_agent,
        remove=lambda row: delete_agent(Actor(SITE), row),
    ),
    Section(
        "budgets",
        Budget,
        ("scope", "agent", "preset", "group", "key", "period"),
        exported=Q(key=None, job=None, is_default=False),  # an API key or a job exists on one site only
        repeatable=True,
    ),
]
