"""Which settings name which things. Forms, imports, the doctor, "used by" and renames all read it here."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.contrib.auth.models import Group
from django.db.models import Model, Q
from django.utils.translation import gettext_lazy as _

from agents.feature import features
from agents.models import Agent, ApiKey, Budget, Draft, Preset, PublishedTool, Tone, Version
from agents.services.configuration.inventory import Inventory
from tools.models import ToolGroup, ToolPolicy
from tools.plumbing import jsontext


@dataclass(frozen=True, eq=False)
class Target:
    """A kind of thing that settings name by plain text, since it may live in code or in another site."""

    noun: Any
    read: Callable[[Inventory], Mapping[str, bool]]

    def names(self, inventory: Inventory) -> Mapping[str, bool]:
        """All that exist, and whether each is active. One that is not may be named ahead of time."""
        if self not in inventory.names:
            inventory.names[self] = self.read(inventory)
        return inventory.names[self]


def _column(model: Any, name: str) -> Callable[[Inventory], Mapping[str, bool]]:
    return lambda inventory: dict.fromkeys(model.objects.values_list(name, flat=True), True)


TOOL = Target(_("tool"), lambda found: {name: name in found.tools for name in found.potential_tools})
AGENT = Target(_("agent"), lambda found: {name: name in found.active_agents for name in found.agents})
TOOL_GROUP = Target(_("tool group"), lambda found: dict.fromkeys(found.groups, True))
KNOWLEDGE = Target(_("knowledge base"), lambda found: dict.fromkeys(found.knowledge, True))
PRESET = Target(_("preset"), _column(Preset, "key"))
TONE = Target(_("tone"), _column(Tone, "key"))
GROUP = Target(_("group"), _column(Group, "name"))


def names_at(value: Any, path: Sequence[str]) -> Iterator[str]:
    """The names under these keys of JSON data. Lists are looked through, and "*" is any key."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from names_at(item, path)
    elif path and isinstance(value, dict):
        yield from names_at([item for key, item in value.items() if path[0] in (key, "*")], path[1:])
    elif not path and value and isinstance(value, str):
        yield value


def renamed(value: Any, path: Sequence[str], moves: Mapping[str, str], order: Any = list) -> Any:
    """A copy in which those names are replaced."""
    if moves.keys().isdisjoint(names_at(value, path)):
        return value
    if isinstance(value, dict):
        return {
            key: renamed(item, path[1:], moves, order) if path[0] in (key, "*") else item
            for key, item in value.items()
        }
    if isinstance(value, str):
        return moves[value]
    items = [renamed(item, path, moves, order) for item in value]
    return items if path else order(dict.fromkeys(items))


@dataclass(frozen=True)
class Reference:
    """A setting that holds one name or a list of them. One of `Agent` holds for agents in code too."""

    model: Any
    key: str
    target: Target
    essential: bool = False  # its holder does not work as it should while the name leads nowhere
    within: str = ""  # a JSON column or a foreign key; `key` is then a dotted path in it, or empty
    prefix: str = ""  # written before the name
    rows: Q = field(default_factory=Q)  # those in which the name still matters

    @staticmethod
    def listed(value: Any) -> list[str]:
        return [value] if value and isinstance(value, str) else list(value or ())

    def uses(self, inventory: Inventory, among: Collection[str] | None = None) -> Iterator["Use"]:
        for holder in inventory.specs if self.model is Agent else self._holders(among):
            value = getattr(holder, self._column)
            for text in names_at(vars(value) if isinstance(value, Model) else value, self._path):
                name = text.removeprefix(self.prefix)
                if text.startswith(self.prefix) and (among is None or name in among):
                    yield Use(self, holder, name)

    def carry(self, moves: Mapping[str, str]) -> None:
        """It is no edit, so it adds no version and leaves a draft's stamp alone."""
        if self._is_relation or not moves:
            return
        texts = {self.prefix + old: self.prefix + new for old, new in moves.items()}
        order = sorted if self.target is GROUP else list  # as `agent_values` has them
        for pk, value in list(self._holders(moves).select_for_update().values_list("pk", self._column)):
            if (new := renamed(value, self._path, texts, order)) != value:
                self.model._default_manager.filter(pk=pk).update(**{self._column: new})

    @property
    def place(self) -> list[str]:
        """The keys that lead to the name from its holder's settings."""
        return [self._column, *self._path]

    @property
    def _column(self) -> str:
        return self.within or self.key

    @property
    def _path(self) -> list[str]:
        return self.key.split(".") if self.within and self.key else []

    @property
    def _is_relation(self) -> bool:
        return bool(self.model._meta.get_field(self._column).is_relation)

    def _holders(self, among: Collection[str] | None) -> Any:
        rows = self.model._default_manager.filter(self.rows)
        if self._is_relation:
            return rows.select_related(self._column)
        if among is None or not self.within or len(among) > 100:
            return rows
        # There may be thousands of versions, so the database leaves out those that cannot have the name.
        mentions = [(f"{self.within}__contains", jsontext.dumps(name)[1:]) for name in among]
        return rows.filter(Q(*mentions, _connector=Q.OR))


class Use(NamedTuple):
    reference: Reference
    holder: Any  # a row, or an `AgentSpec`
    name: str


_CORE = [
    Reference(Agent, "allowed_tools", TOOL, essential=True),
    Reference(Agent, "tool_groups", TOOL_GROUP, essential=True),
    Reference(Agent, "delegates", AGENT, essential=True),
    Reference(Agent, "knowledge", KNOWLEDGE, essential=True),
    Reference(Agent, "preset", PRESET, essential=True),
    Reference(Agent, "tone", TONE, essential=True),
    Reference(Agent, "groups", GROUP, essential=True),
    Reference(Agent, "tool", TOOL, essential=True, within="steps"),
    Reference(Agent, "agent", AGENT, essential=True, within="steps"),
    Reference(ToolGroup, "tools", TOOL, essential=True),
    Reference(ToolPolicy, "tool", TOOL),
    Reference(PublishedTool, "tool", TOOL),
    Reference(Budget, "agent", AGENT),
    Reference(ApiKey, "agents", AGENT),
    Reference(Version, "subject", AGENT),
    Reference(Budget, "key", PRESET, within="preset"),
    Reference(Preset, "key", PRESET, within="fallback"),
]


def agent_settings(model: Any, column: str, rows: Q | None = None) -> list[Reference]:
    """For a column that holds an agent's settings, or some of them."""
    own = (each for each in _CORE if each.model is Agent)
    common: dict[str, Any] = {"model": model, "within": column, "essential": False, "rows": rows or Q()}
    return [replace(each, key=".".join(each.place), **common) for each in own]


_CORE += [
    *agent_settings(Draft, "changes"),
    *agent_settings(Draft, "replaces"),
    *agent_settings(Version, "values"),
    Reference(Version, "name", AGENT, within="values"),
]


def all_references(target: Target | None = None) -> list[Reference]:
    found = [*_CORE, *(reference for each in features() for reference in each.references)]
    return [reference for reference in found if target in (None, reference.target)]


def references(model: Any) -> list[Reference]:
    """Those that are a field of their own."""
    return [each for each in all_references() if not each.within and each.model is model]


def uses_of(target: Target, names: Collection[str], inventory: Inventory) -> list[Use]:
    """Wherever these names stand, in drafts and versions too."""
    return [use for each in all_references(target) for use in each.uses(inventory, names)]


def users_of(target: Target, name: str, inventory: Inventory, model: Any = None) -> list[Any]:
    """The rows and agents that have a setting with this name."""
    settings = [
        each
        for each in all_references(target)
        if model in (None, each.model) and each.model is not Version and (each.essential or not each.within)
    ]
    return [use.holder for each in settings for use in each.uses(inventory, [name])]
