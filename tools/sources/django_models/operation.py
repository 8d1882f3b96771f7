"""What the six operations have in common."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from django.db import router
from django.db.models import Count, F, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils.translation import gettext

from tools.contract import Tool, ToolContext, ToolError
from tools.schema import definition
from tools.sources.django_models import values
from tools.sources.django_models.exposure import Children, Exposure
from tools.sources.django_models.scopes import Scope, scope_for
from tools.sources.django_models.words import Word

logger = logging.getLogger("steward.tools")

MAX_TEXT = 10_000


class Operation(Tool):
    source = "model"
    verb: str
    action = "view_or_change"  # as in `ModelAdmin.has_<action>_permission`
    summary: str
    wording: Any  # how people read it, around the source's label
    most_children = 0  # of one kind, with each row

    def __init__(self, exposure: Exposure) -> None:
        self.exposure, self.meta = exposure, exposure.model._meta
        self.name = f"{self.verb}_{exposure.source.name}"
        if exposure.source.label:
            self.label = self.wording % gettext(exposure.source.label)
        self.permission, self.visitors = exposure.source.permission, exposure.source.visitors
        self.untrusted = exposure.source.untrusted and any(
            column.is_free_text or column.kind == "json" for column in exposure.shown
        )

    @abstractmethod
    def parameters(self) -> dict[str, Any]: ...

    def get_definition(self) -> dict[str, Any]:
        source = self.exposure.source
        summary = self.summary.format(one=self.meta.verbose_name, many=self.meta.verbose_name_plural)
        own = "Only for the user's own records." if source.scope == "owner" else ""
        description = " ".join(filter(None, [summary, own, source.description]))
        return definition(self.name, description, self.parameters())

    def is_available(self, user: Any) -> bool:
        try:
            return super().is_available(user) and scope_for(self.exposure, user).permits(self.action)
        except Exception:
            # A `ModelAdmin` may need more of a request than we can give. That must not stop other tools.
            logger.exception("The permission check of %s failed, so the tool is withheld.", self.name)
            return False

    def scope(self, context: ToolContext) -> Scope:
        if not self.is_available(context.user):
            raise ToolError("The user may not do this.")
        # A write reads where it writes: a replica may lag.
        reads = self.effect == "read"
        database = self.exposure.source.database if reads else router.db_for_write(self.exposure.model)
        return scope_for(self.exposure, context.user, database or None)

    def key_schema(self) -> dict[str, Any]:
        return {self.exposure.key.path: values.schema_of(self.exposure.key)}

    def key(self, args: dict[str, Any]) -> Any:
        return values.parse(self.exposure.key, args[self.exposure.key.path])

    def not_found(self) -> ToolError:
        """The same words for a row that is missing and for one that is someone else's."""
        return ToolError(f"No {self.meta.verbose_name} with this {self.exposure.key.path} was found.")

    def records(
        self, scope: Scope, rows: QuerySet, limit: int = MAX_TEXT, words: Sequence[Word] = ()
    ) -> list[dict[str, Any]]:
        readable = self.exposure.readable
        records = {  # by key, which is the first column
            row[0]: {
                path: values.shown(value, limit, words) for path, value in zip(readable, row, strict=True)
            }
            for row in rows.values_list(*map(scope.value, readable.values()))
        }
        for children in self.exposure.children.values() if records and self.most_children else ():
            self._add_children(scope, records, children, limit)
        return list(records.values())

    def _add_children(self, scope: Scope, records: dict[Any, Any], children: Children, limit: int) -> None:
        name, parent = children.link.name, F(f"{children.link.field.name}__pk")
        for record in records.values():
            record[name] = []
        rows = scope.children(children, list(records)).annotate(
            steward_place=Window(RowNumber(), partition_by=parent, order_by="pk"),
            steward_total=Window(Count("pk"), partition_by=parent),
        )
        first = rows.filter(steward_place__lte=self.most_children).order_by("steward_place")
        columns = [scope.value(column, f"{name}__") for column in children.columns.values()]
        for key, total, *row in first.values_list(parent, "steward_total", *columns):
            shown = (values.shown(value, limit) for value in row)
            records[key][name].append(dict(zip(children.columns, shown, strict=True)))
            if total > self.most_children:
                records[key][f"{name}__not_shown"] = total - self.most_children

    def record(self, scope: Scope, key: Any) -> dict[str, Any]:
        if found := self.records(scope, scope.rows().filter(pk=key)):
            return found[0]
        raise self.not_found()
