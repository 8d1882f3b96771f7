"""A source's settings, checked and resolved against the models as they are today."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, Protocol, cast

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models, router
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from tools.sources.django_models import catalog, row_filter
from tools.sources.django_models.admin_rules import find_admin, inlines_of
from tools.sources.django_models.catalog import Column, Model

OPERATIONS = {
    "search": gettext_lazy("Search: filter, search text, order and page"),
    "get": gettext_lazy("Get one row by its key"),
    "aggregate": gettext_lazy("Aggregate: count, sum and average, grouped"),
    "create": gettext_lazy("Create"),
    "update": gettext_lazy("Update"),
    "delete": gettext_lazy("Delete (always needs approval)"),
}
WRITES = {"create", "update", "delete"}

Problems = Iterator[tuple[str, str]]  # the setting at fault, and what is wrong


class ExposureSettings(Protocol):
    name: str
    label: str
    description: str
    model: str
    scope: str
    owner_path: str
    permission: str
    visitors: bool
    operations: Any  # the lists and the filter hold any JSON until they are checked
    readable_fields: Any
    writable_fields: Any
    related_rows: Any
    children: Any
    filter: Any
    approval: str
    untrusted: bool
    page_size: int
    database: str


@dataclasses.dataclass
class Children:
    """The rows that point at a row by one foreign key, such as an order's lines."""

    link: Any  # the reverse relation
    columns: dict[str, Column] = dataclasses.field(default_factory=dict)
    filter: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.link.related_model


class Exposure:
    """Raises `ValidationError`. Tools are built only from this, so a row saved unchecked opens nothing."""

    def __init__(self, source: ExposureSettings) -> None:
        self.source = source
        model = catalog.exposable_models().get(source.model)
        if model is None:
            raise ValidationError({"model": _("This model does not exist or cannot be exposed.")})
        self.model = model
        self._refuse(self._unknown_choices())

        known = catalog.columns(model)
        self.key = Column(model._meta.pk)
        self.writable = {path: known[path] for path in source.writable_fields}
        readable = {path: known[path] for path in source.readable_fields}
        self.readable = {self.key.path: self.key} | readable | self.writable
        self.grants = [catalog.grants(model)[grant] for grant in source.related_rows]
        self.children: dict[str, Children] = {}
        for link, column in map(catalog.child_columns(model).__getitem__, source.children):
            self.children.setdefault(link.name, Children(link)).columns[column.path] = column
        self.filter: dict[str, Any] = {}
        self._refuse(self._share_out_filter())
        self._refuse(self._contradictions())

    @property
    def shown(self) -> list[Column]:
        """The row's own columns, and its children's."""
        nested = (column for children in self.children.values() for column in children.columns.values())
        return [*self.readable.values(), *nested]

    @property
    def relations(self) -> list[tuple[str, Model]]:
        """The path and model of each related row that a shown column reaches by a foreign key."""
        groups = {"": self.readable} | {f"{name}__": each.columns for name, each in self.children.items()}
        return [
            (prefix + path, target)
            for prefix, columns in groups.items()
            for column in columns.values()
            for path, target in column.relations
        ]

    def condition(self, model: Model) -> models.Q:
        """The filter binds the source's model wherever it is met: as a row, a related row or a child."""
        is_own = model._meta.concrete_model is self.model._meta.concrete_model
        return row_filter.condition(self.model, self.filter) if is_own else models.Q()

    @property
    def owner_link(self) -> Any:
        """The foreign key that starts the owner path, if it starts with one."""
        first = self.source.owner_path.partition("__")[0]
        return next((field for field in self.model._meta.fields if field.name == first), None)

    def openings(self, relation: str, target: Model) -> list[str]:
        """The owner paths by which related rows may be seen. An empty path opens all of them."""
        owner_path = self.source.owner_path
        if owner_path.startswith(f"{relation}__"):
            return [owner_path.removeprefix(f"{relation}__")]
        if relation == owner_path:
            return ["pk"]
        paths = [path for model, path in self.grants if model is target]
        if target is self.model and self.source.scope != "admin":
            paths.append(owner_path)
        return [*paths, "pk"] if catalog.is_user(target) else paths

    def openings_of(self, children: Children) -> list[str]:
        """As `openings`. A child that could be someone else's, such as a reply, has to be opened."""
        if self.source.scope != "owner":
            return [""]
        targets = [
            column.field.related_model
            for link, column in catalog.child_columns(self.model).values()
            if link is children.link and column.field.is_relation
        ]
        is_shared = any(catalog.is_user(each) or each is self.model for each in [children.model, *targets])
        return self.openings(children.link.name, children.model) or [""] * (not is_shared)

    @staticmethod
    def _refuse(problems: Problems) -> None:
        errors = defaultdict(list)
        for setting, message in dict.fromkeys(problems):
            errors[setting].append(message)
        if errors:
            raise ValidationError(dict(errors))

    def _unknown_choices(self) -> Problems:
        source, known = self.source, catalog.columns(self.model)
        lists: dict[str, Collection[str]] = {
            "operations": OPERATIONS,
            "readable_fields": known,
            "writable_fields": [path for path, column in known.items() if column.is_writable],
            "related_rows": catalog.grants(self.model),
            "children": catalog.child_columns(self.model),
        }
        for setting, allowed in lists.items():
            values = getattr(source, setting)
            if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
                yield setting, _("Give a list of names.")
                continue
            for value in values:
                if value not in allowed:
                    yield setting, _("“%s” does not exist or is not allowed here.") % value
        if source.scope not in ("admin", "owner", "public"):
            yield "scope", _("Choose who sees which rows.")
        if source.scope == "owner" and source.owner_path not in catalog.owner_paths(self.model):
            yield "owner_path", _("Choose a path that leads from a row to its user.")
        if source.database and source.database not in settings.DATABASES:
            yield "database", _("This site has no such database.")

    def _share_out_filter(self) -> Problems:
        """An entry that starts with the name of some children chooses among those."""
        try:
            if not isinstance(self.source.filter, dict):
                row_filter.condition(self.model, self.source.filter)
            for key, value in self.source.filter.items():
                name, _gap, rest = key.partition("__")
                part, key = (self.children[name], rest) if name in self.children else (self, key)
                row_filter.condition(part.model, {key: value})
                part.filter[key] = value
        except ValidationError as error:
            yield "filter", error.messages[0]

    def _contradictions(self) -> Problems:
        source, operations = self.source, set(self.source.operations)
        saves = operations & {"create", "update"}
        if not operations:
            yield "operations", _("Choose at least one operation.")
        if not source.readable_fields and not self.writable:
            yield "readable_fields", _("Choose at least one field.")
        if saves and not self.writable:
            yield "writable_fields", _("To create or update, choose at least one field.")
        if self.writable and not saves:
            yield "writable_fields", _("Writable fields need the operation Create or Update.")
        stewards_database = router.db_for_write(cast(Model, type(source)))
        if operations & WRITES and router.db_for_write(self.model) != stewards_database:
            yield "operations", _("Only models in the same database as Steward's tables can be changed.")
        if source.scope == "public" and operations & WRITES:
            yield "operations", _("Public rows are read-only.")
        if source.visitors and (source.scope != "public" or source.permission):
            yield "visitors", _("Visitors can see only public rows that need no permission.")
        if source.scope == "admin" and not find_admin(self.model):
            yield "scope", _("This model is not in the admin, so the admin cannot decide who sees it.")
        if self.children and not operations & {"search", "get"}:
            yield "children", _("Children need the operation Search or Get.")
        for each in self.children.values() if source.scope == "admin" else ():
            if not (find_admin(each.model) or inlines_of(self.model, each.model)):
                text = _("The admin shows no %s, so it cannot decide who sees them.")
                yield "children", text % each.model._meta.verbose_name_plural
        if source.scope != "owner" and source.owner_path:
            yield "owner_path", _("An owner path applies only when people see their own rows.")
        if source.scope == "owner":
            yield from self._owner_problems()
        yield from self._closed_relations()

    def _closed_relations(self) -> Problems:
        by_admin = self.source.scope == "admin"
        used = self.relations
        if not by_admin:
            used += [(p, c.field.related_model) for p, c in self.writable.items() if c.field.is_relation]
        closed = [
            target
            for relation, target in used
            if not self.openings(relation, target) and not (by_admin and find_admin(target))
        ]
        for target in closed + [each.model for each in self.children.values() if not self.openings_of(each)]:
            text = _("Choose which %s people may see.") % target._meta.verbose_name_plural
            yield "related_rows", f"{text} ({target._meta.label})"  # as a configuration file names it

    def _owner_problems(self) -> Problems:
        source, link = self.source, self.owner_link
        if source.owner_path in self.writable:
            yield "writable_fields", _("The owner cannot be writable. A new row gets it automatically.")
        if "create" in source.operations and link is None:
            yield "operations", _("To create rows, the owner path must start with a foreign key.")
        if not source.untrusted and any(column.is_free_text for column in self.writable.values()):
            yield "untrusted", _("Customers write text through this source, so it must stay untrusted.")
        for names in _unique_sets(self.model):
            chosen = sorted(names & self.writable.keys())
            if chosen and not any(self._is_own(name) for name in names):
                message = _(
                    "“%s” is unique among all owners, so a refusal would reveal someone else's value."
                )
                yield "writable_fields", message % ", ".join(chosen)

    def _is_own(self, name: str) -> bool:
        """Whether this field can only point at something that belongs to the person asking."""
        field: Any = self.model._meta.get_field(name)
        if field == self.owner_link:
            return True
        return name in self.writable and field.is_relation and all(self.openings(name, field.related_model))


def _unique_sets(model: Model) -> Iterator[set[str]]:
    for meta in (
        base._meta for base in model.__mro__ if issubclass(base, models.Model) and hasattr(base, "_meta")
    ):
        sets: list[Any] = [*meta.unique_together, *([field.name] for field in meta.fields if field.unique)]
        for rule in meta.constraints:
            if isinstance(rule, models.UniqueConstraint):
                sets.append(rule.fields or models.Q(*rule.expressions).referenced_base_fields)
        for names in sets:
            yield {model._meta.get_field(name).name for name in names if name != "pk"}
