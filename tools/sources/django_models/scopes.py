"""Which rows one person may see and change. Every query of every operation starts here."""

from functools import reduce
from operator import or_
from typing import Any

from django.contrib.admin import ModelAdmin
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Cast
from django.forms import ModelForm, modelform_factory

from tools.contract import is_visitor
from tools.sources.django_models import admin_rules, catalog, row_filter
from tools.sources.django_models.catalog import Column, Model
from tools.sources.django_models.exposure import Children, Exposure


class Scope:
    """Rows that the user owns or, with no owner path, public rows. It lives for one call."""

    def __init__(self, exposure: Exposure, user: Any, database: str | None = None) -> None:
        self.exposure, self.model, self.user, self.database = exposure, exposure.model, user, database
        self._visible: dict[str, QuerySet] = {}

    def permits(self, action: str, row: Any = None) -> bool:
        return self.user is not None or self.exposure.source.scope == "public"

    def instances(self) -> QuerySet:
        """The rows in scope as the host's code expects them, perhaps annotated, ordered or repeated."""
        return self._reachable().filter(self.exposure.condition(self.model))

    def rows(self) -> QuerySet:
        """Each row in scope once, and not in the model's own order, which may follow a hidden field."""
        if "" not in self._visible:
            self._visible[""] = self._among(self.model, [self._reachable()])
        return self._visible[""]

    def related(self, relation: str, target: Model) -> QuerySet:
        if relation not in self._visible:
            self._visible[relation] = self._among(target, self._sets_of(relation, target))
        return self._visible[relation]

    def children(self, children: Children, keys: list[Any]) -> QuerySet:
        """Those of these rows, which must be in scope."""
        rows = self._among(children.model, self._sets_of_children(children, keys))
        chosen = row_filter.condition(children.model, children.filter)
        return rows.filter(chosen, **{f"{children.link.field.name}__pk__in": keys})

    def value(self, column: Column, prefix: str = "") -> Any:
        """The column as this user sees it: null where it belongs to a related row outside the scope.

        Results, filters, ordering and aggregates all use this, so none reveals more than another. For a
        child's column, `prefix` is the way to the child.
        """
        if not column.hops:
            return F(column.path)
        seen = {
            f"{path}__pk__in": self.related(prefix + path, model).values("pk")
            for path, model in column.relations
        }
        null = Cast(Value(None), column.stored)
        return Case(When(Q(**seen), then=F(column.path)), default=null, output_field=column.stored)

    def choices(self, field: Any) -> QuerySet:
        """The rows that a foreign key may be set to."""
        return self.related(field.name, field.related_model)

    def form_class(self, row: Any) -> type[ModelForm]:
        return modelform_factory(self.model, fields=list(self.exposure.writable))

    def save(self, form: ModelForm, change: bool) -> Any:
        return form.save()

    def delete(self, row: Any) -> None:
        row.delete()

    def may_cascade(self, model: Model, rows: list[Any], deleted: bool) -> bool:
        """Whether a deletion may take these rows with it, or clear their key: none may be someone else's."""
        affected = model._base_manager.filter(pk__in=[row.pk for row in rows])
        if model._meta.concrete_model is self.model._meta.concrete_model:
            return not affected.exclude(pk__in=self.rows()).exists()
        links = self._links_to_others(model, "", catalog.MAX_OWNER_HOPS)
        return not links or not affected.filter(reduce(or_, links)).exists()

    def _reachable(self) -> QuerySet:
        return self._owned(self.model, self.exposure.source.owner_path)

    def _sets_of_children(self, children: Children, keys: list[Any]) -> list[QuerySet]:
        return [self._owned(children.model, path) for path in self.exposure.openings_of(children)]

    def _links_to_others(self, model: Model, prefix: str, hops: int) -> list[Q]:
        links = []
        for field in model._meta.fields:
            target: Any = field.related_model
            path = prefix + field.name
            if target is None:
                continue
            if target._meta.concrete_model is self.model._meta.concrete_model:
                links.append(Q(**{f"{path}__isnull": False}) & ~Q(**{f"{path}__pk__in": self.rows()}))
            elif catalog.is_user(target):
                links.append(Q(**{f"{path}__isnull": False}) & ~Q(**{f"{path}__pk": self.user.pk}))
            elif hops > 1 and (target, "") not in self.exposure.grants:
                links += self._links_to_others(target, f"{path}__", hops - 1)
        return links

    def _sets_of(self, relation: str, target: Model) -> list[QuerySet]:
        return [self._owned(target, path) for path in self.exposure.openings(relation, target)]

    def _owned(self, model: Model, owner_path: str) -> QuerySet:
        rows = model._default_manager.all()
        if not owner_path:
            return rows
        if self.user is None:
            return rows.none()
        return rows.filter(**{"pk" if owner_path == "pk" else f"{owner_path}__pk": self.user.pk})

    def _among(self, model: Model, sets: list[QuerySet]) -> QuerySet:
        tests = (Q(pk__in=rows.using(self.database).values("pk")) for rows in sets)
        rows = model._base_manager.using(self.database).filter(reduce(or_, tests, Q(pk__in=[])))
        return rows.filter(self.exposure.condition(model)).order_by()


class AdminScope(Scope):
    """Rows, permissions, forms and saving are those of the model's `ModelAdmin`."""

    def __init__(self, exposure: Exposure, user: Any, database: str | None = None) -> None:
        super().__init__(exposure, user, database)
        self.admin: Any = admin_rules.find_admin(self.model)
        self.request = admin_rules.request_of(user)

    def permits(self, action: str, row: Any = None) -> bool:
        if self.user is None:
            return False
        if row is not None:
            return bool(getattr(self.admin, f"has_{action}_permission")(self.request, row))
        # Every operation answers with the row, so every one takes the right to view.
        return all(admin_rules.may(self.admin, self.request, each) for each in {"view_or_change", action})

    def choices(self, field: Any) -> QuerySet:
        # As in the admin, picking a row takes no permission on its model.
        other = admin_rules.find_admin(field.related_model)
        rows = other.get_queryset(self.request) if other else field.related_model._default_manager.all()
        return rows.filter(self.exposure.condition(field.related_model))

    def form_class(self, row: Any) -> type[ModelForm]:
        return self.admin.get_form(self.request, row, change=row is not None)

    def save(self, form: ModelForm, change: bool) -> Any:
        row = self.admin.save_form(self.request, form, change)
        self.admin.save_model(self.request, row, form, change)
        self.admin.save_related(self.request, form, [], change)
        return row

    def delete(self, row: Any) -> None:
        self.admin.delete_model(self.request, row)

    def may_cascade(self, model: Model, rows: list[Any], deleted: bool) -> bool:
        keys = {row.pk for row in rows}
        if (fits := self.exposure.condition(model)) and model._base_manager.filter(
            fits, pk__in=keys
        ).count() < len(keys):
            return False
        other: Any = admin_rules.find_admin(model)
        if other is None:
            return True
        # The admin's own version repeats the checks below, with a query for each row's name.
        if deleted and type(other).get_deleted_objects is not ModelAdmin.get_deleted_objects:
            *_, lacking, protected = other.get_deleted_objects(rows, self.request)
            if lacking or protected:
                return False
        found = list(other.get_queryset(self.request).filter(pk__in=keys))
        allowed = {row.pk for row in found if not deleted or other.has_delete_permission(self.request, row)}
        return allowed == keys

    def _reachable(self) -> QuerySet:
        return admin_rules.viewable(self.admin, self.request)

    def _sets_of_children(self, children: Children, keys: list[Any]) -> list[QuerySet]:
        """What their own admin shows, and what an inline shows on the page of each row."""
        other = admin_rules.find_admin(children.model)
        sets = [admin_rules.viewable(other, self.request)] if other else []
        if not admin_rules.inlines_of(self.model, children.model):
            return sets
        link = children.link.field.name
        for row in self._reachable().using(self.database).filter(pk__in=keys):
            sets += [
                inline.get_queryset(self.request).filter(**{link: row})
                for inline in self.admin.get_inline_instances(self.request, row)
                if inline.model is children.model
                and inline.fk_name in (None, link)
                and inline.has_view_or_change_permission(self.request, row)
            ]
        return sets

    def _sets_of(self, relation: str, target: Model) -> list[QuerySet]:
        other = admin_rules.find_admin(target)
        granted = super()._sets_of(relation, target)
        return [*granted, admin_rules.viewable(other, self.request)] if other else granted


def scope_for(exposure: Exposure, user: Any, database: str | None = None) -> Scope:
    user = None if is_visitor(user) else user  # whose key, None, would match the rows that have no owner
    return (AdminScope if exposure.source.scope == "admin" else Scope)(exposure, user, database)
