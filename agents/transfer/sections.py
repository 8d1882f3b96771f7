"""What a configuration file holds. A model joins it with one row in `SECTIONS`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Model, Q, QuerySet

from agents.definitions import registry as code_agents
from agents.models import Agent, ApiKey, Budget, EvalCase, Preset, Provider, PublishedTool, Tone, Webhook
from agents.services.access import Actor
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.saving import save_agent
from tools import registry
from tools.models import HttpParameter, HttpSource, McpServer, McpTool, ModelSource, ToolGroup, ToolPolicy
from tools.secrets import SecretField

VERSION = 1


@dataclass(frozen=True)
class Names:
    """Things that a row refers to by plain text, because some of them live in code."""

    noun: str
    known: Callable[[], Collection[str]]


@dataclass(frozen=True)
class Section:
    """A list in the file. Its entries hold the model's editable fields, with relations by natural key."""

    name: str  # for a list inside an entry, the related name
    model: Any
    key: tuple[str, ...] = ("name",)
    names: Mapping[str, Names] = field(default_factory=dict)
    children: tuple["Section", ...] = ()
    without: tuple[str, ...] = ()
    exported: Q = field(default_factory=Q)
    only_one: str = ""  # a switch that one entry at most turns on
    repeatable: bool = False  # rows may share a key, and are then matched in order
    check: Callable[[Any], None] | None = None  # once a row's children are saved
    save: Callable[[Any, dict[str, Any]], Model] | None = None  # instead of the model's own `save`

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

    def rows(self) -> QuerySet[Any]:
        related = [name for name, each in self.fields.items() if each.is_relation]
        lists = [child.name for child in self.children]
        return self.model._default_manager.prefetch_related(*related, *lists).order_by("pk")

    def identity(self, values: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(str(values[name] or "") for name in self.key)


def key_field(model: type[Model]) -> str:
    """The field by which other entries refer to a row of this model."""
    return "prefix" if model is ApiKey else next(each.key[0] for each in SECTIONS if each.model is model)


def _agent_names() -> set[str]:
    return {*code_agents.names(), *Agent.objects.values_list("name", flat=True)}


def _save_agent(row: Agent | None, values: dict[str, Any]) -> Agent:
    """The service refuses a name that leads nowhere yet: a later agent, or a source that is switched off.

    Those are added afterwards, as a version of their own. The import checks every name at its end.
    """
    inventory = Inventory()
    known = {"allowed_tools": inventory.tools.keys(), "delegates": {values["name"], *inventory.agents}}
    ready = {
        key: [name for name in values[key] if name in names or name in getattr(row, key, ())]
        for key, names in known.items()
    }
    row = save_agent(Actor(None), values | ready, agent=row)
    if any(values[key] != names for key, names in ready.items()):
        row.allowed_tools, row.delegates = values["allowed_tools"], values["delegates"]
        row.save()
    return row


def _check_parameters(source: HttpSource) -> None:
    source.clean_parameters(list(source.parameters.all()))


def _tool_names() -> set[str]:
    """Also those of sources that are switched off, which an agent may name ahead of time."""
    names = {*registry.code_tools(), *HttpSource.objects.values_list("name", flat=True)}
    names |= {tool.tool_name for tool in McpTool.objects.select_related("server")}
    return names | {f"{verb}_{each.name}" for each in ModelSource.objects.all() for verb in each.operations}


TOOLS = Names("tool", _tool_names)
AGENTS = Names("agent", _agent_names)
TOOL_GROUPS = Names("tool group", lambda: set(ToolGroup.objects.values_list("name", flat=True)))

# A section comes after those that its foreign keys lead to.
SECTIONS = [
    Section("providers", Provider),
    Section("presets", Preset, ("key",), only_one="active"),
    Section("tones", Tone, ("key",)),
    Section(
        "groups",
        Group,
        without=("permissions",),
        exported=Q(steward_agents__isnull=False)
        | Q(steward_budgets__isnull=False)
        | Q(steward_published_tools__isnull=False),
    ),
    Section("model_sources", ModelSource),
    Section(
        "http_tools",
        HttpSource,
        children=(Section("parameters", HttpParameter, without=("source",)),),
        check=_check_parameters,
    ),
    Section("mcp_servers", McpServer, children=(Section("tools", McpTool, without=("server",)),)),
    Section("tool_groups", ToolGroup, names={"tools": TOOLS}),
    Section("tool_policies", ToolPolicy, ("tool",), names={"tool": TOOLS}),
    Section("published_tools", PublishedTool, ("tool",), names={"tool": TOOLS}),
    Section(
        "agents",
        Agent,
        names={"allowed_tools": TOOLS, "tool_groups": TOOL_GROUPS, "delegates": AGENTS},
        save=_save_agent,
    ),
    Section(
        "budgets",
        Budget,
        ("scope", "agent", "preset", "group", "key", "period"),
        names={"agent": AGENTS},
        exported=Q(key=None),  # an API key exists on one site only
        repeatable=True,
    ),
    Section("tests", EvalCase, ("agent", "name"), names={"agent": AGENTS}),
    Section("webhooks", Webhook),
]
