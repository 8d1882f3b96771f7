"""Create, update and delete. A preview makes the checks of the write itself, and stops before saving.

After an approval it is taken again in the write's transaction, and locks the row, so that nothing changes in
between.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.contrib.admin.utils import NestedObjects
from django.db import IntegrityError, transaction
from django.utils.translation import gettext_lazy as _

from tools.contract import Approval, Change, ToolContext, ToolError, strictest
from tools.sources.django_models import catalog, row_filter, values
from tools.sources.django_models.catalog import Column
from tools.sources.django_models.exposure import Exposure
from tools.sources.django_models.forms import CONFLICT, validated_form
from tools.sources.django_models.operation import MAX_TEXT, Operation
from tools.sources.django_models.scopes import Scope, scope_for

ADDITION, CHANGE, DELETION = 1, 2, 3  # `LogEntry.action_flag`
OUT_OF_REACH = "This would put the record out of the user's reach. Nothing was saved."


class Write(Operation):
    effect = "write"
    least_approval: Approval = "none"

    def __init__(self, exposure: Exposure) -> None:
        super().__init__(exposure)
        chosen: Any = exposure.source.approval
        self.approval = strictest(chosen, self.least_approval)
        if self.approval == "staff":
            self.approver_permission = f"{self.meta.app_label}.{self.action}_{self.meta.model_name}"

    @contextmanager
    def writing(self, context: ToolContext) -> Iterator[Scope]:
        scope = self.scope(context)
        try:
            with transaction.atomic(using=scope.database):
                yield scope
        except IntegrityError:
            raise ToolError(CONFLICT) from None

    def row(self, scope: Scope, args: dict[str, Any], *, lock: bool = False) -> Any:
        key = self.key(args)
        if lock:
            list(scope.rows().filter(pk=key).select_for_update().values_list("pk"))
        row = scope.instances().using(scope.database).filter(pk=key).first()
        if row is None:
            raise self.not_found()
        if not scope.permits(self.action, row):
            raise ToolError(f"The user may not {self.verb} this {self.meta.verbose_name}.")
        return row

    def field_schema(self, column: Column) -> dict[str, Any]:
        schema = values.schema_of(column)
        if column.is_free_text and column.stored.max_length:
            schema["maxLength"] = column.stored.max_length
        if column.field.blank and column.field.null:
            schema["type"] = [schema["type"], "null"]
        if column.field.blank and "enum" in schema and (column.field.null or column.kind == "text"):
            schema["enum"].append(None if column.field.null else "")
        return schema

    def saved(self, scope: Scope, row: Any) -> dict[str, Any]:
        """The row as it now is. If it has left the scope, the error undoes the write."""
        fresh = scope_for(self.exposure, scope.user, scope.database)
        if found := self.records(fresh, fresh.rows().filter(pk=row.pk)):
            return found[0]
        raise ToolError(OUT_OF_REACH)

    def form(self, scope: Scope, row: Any, given: dict[str, Any]) -> Any:
        form = validated_form(scope, row, given)
        after = {path: value for path, value in self.snapshot(form.instance).items() if path in given}
        if not row_filter.admits(self.exposure.model, self.exposure.filter, after):
            raise ToolError(OUT_OF_REACH)
        return form

    def log(self, context: ToolContext, row: Any, flag: int, what: str) -> None:
        run = f" in run {context.run_id}" if context.run_id else ""
        apps.get_model("admin", "LogEntry").objects.log_actions(
            context.user.pk, [row], flag, f"{what} by the tool {self.name}{run}."
        )

    def snapshot(self, row: Any) -> dict[str, Any]:
        return {path: getattr(row, column.field.attname) for path, column in self.exposure.writable.items()}


class Create(Write):
    verb, action = "create", "add"
    summary = "Create a new {one}."
    wording = _("Add to %s")

    def parameters(self) -> dict[str, Any]:
        writable = self.exposure.writable
        required = [
            path
            for path, column in writable.items()
            if column.field == self.exposure.owner_link
            or not (column.field.blank or column.field.has_default() or column.field.has_db_default())
        ]
        return values.object_schema({path: self.field_schema(c) for path, c in writable.items()}, required)

    def preview(self, args: dict[str, Any], context: ToolContext) -> list[Change]:
        after = self.snapshot(self.form(self.scope(context), None, args).instance)
        return [_change(path, None, value) for path, value in after.items() if path in args]

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        with self.writing(context) as scope:
            row = scope.save(self.form(scope, None, args), change=False)
            self.log(context, row, ADDITION, "Added")
            return self.saved(scope, row)


class Update(Write):
    verb, action = "update", "change"
    summary = "Change one {one}. Give its key and only the fields to change."
    wording = _("Change %s")

    def parameters(self) -> dict[str, Any]:
        key = self.exposure.key.path
        fields = {path: self.field_schema(c) for path, c in self.exposure.writable.items() if path != key}
        return values.object_schema(self.key_schema() | fields, [key])

    def preview(self, args: dict[str, Any], context: ToolContext) -> list[Change]:
        scope = self.scope(context)
        return self._prepare(scope, self.row(scope, args, lock=context.approved is not None), args)[1]

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        with self.writing(context) as scope:
            form, changes = self._prepare(scope, self.row(scope, args, lock=True), args)
            row = form.instance
            if changes:
                row = scope.save(form, change=True)
                self.log(context, row, CHANGE, f"Changed {', '.join(change['field'] for change in changes)}")
            return self.saved(scope, row)

    def _prepare(self, scope: Scope, row: Any, args: dict[str, Any]) -> tuple[Any, list[Change]]:
        given = {name: value for name, value in args.items() if name != self.exposure.key.path}
        if not given:
            raise ToolError("Give at least one field to change.")
        before = self.snapshot(row)
        form = self.form(scope, row, given)
        after = self.snapshot(form.instance)
        return form, [_change(path, old, after[path]) for path, old in before.items() if old != after[path]]


class Delete(Write):
    verb, action, least_approval = "delete", "delete", "user"
    summary = "Delete one {one} for good."
    wording = _("Delete from %s")

    def __init__(self, exposure: Exposure) -> None:
        super().__init__(exposure)
        self.untrusted = False  # the result repeats only the key that was given

    def parameters(self) -> dict[str, Any]:
        return values.object_schema(self.key_schema(), [self.exposure.key.path])

    def preview(self, args: dict[str, Any], context: ToolContext) -> list[Change]:
        scope = self.scope(context)
        row = self.row(scope, args, lock=context.approved is not None)
        also = self._cascade(scope, row)
        return [Change(field=p, before=v, after=None) for p, v in self.record(scope, row.pk).items()] + also

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        with self.writing(context) as scope:
            row = self.row(scope, args, lock=True)
            key = row.pk
            self._cascade(scope, row)
            self.log(context, row, DELETION, "Deleted")
            scope.delete(row)
            return {"deleted": values.shown(key, MAX_TEXT)}

    def _cascade(self, scope: Scope, row: Any) -> list[Change]:
        """Count what goes with the row. Refuse, without naming it, if any of that is beyond the user."""
        found: Any = NestedObjects(using=str(scope.database), origin=row)
        found.collect([row])
        affected = [(model, list(rows), True) for model, rows in found.model_objs.items()]
        for (field, _value), batches in found.field_updates.items():
            affected += [(field.model, list(rows), False) for rows in batches]
        refusal = ToolError(f"This {self.meta.verbose_name} cannot be deleted: other records depend on it.")
        if found.protected:
            raise refusal
        changes = []
        for model, rows, deleted in affected:
            if not rows or model._meta.auto_created or model in self.meta.all_parents:
                continue
            if catalog.is_closed(model) or not scope.may_cascade(model, rows, deleted):
                raise refusal
            if count := sum(each != row for each in rows):
                label = f"{'related' if deleted else 'links from'} {model._meta.verbose_name_plural}"
                changes.append(Change(field=label, before=count, after=0))
        return changes


def _change(path: str, before: Any, after: Any) -> Change:
    # What is about to be written is never cut: the approver must see all of it.
    return Change(field=path, before=values.shown(before, MAX_TEXT), after=values.shown(after, None))
