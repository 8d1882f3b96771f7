"""What can be exposed at all. The admin form offers these lists, and validation accepts nothing else."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.apps import apps
from django.contrib.auth import get_permission_codename, get_user_model
from django.contrib.auth.models import Group, Permission
from django.contrib.sessions.base_session import AbstractBaseSession
from django.db import models
from django.utils.text import capfirst

from tools.secrets import SecretField

Model = type[models.Model]

MAX_READ_HOPS = 2
MAX_OWNER_HOPS = 3

_CLOSED_APPS = {"admin", "authtoken", "oauth2_provider", "sessions", "steward", "steward_tools"}
_INTERNAL_APPS = {"contenttypes", "django_celery_beat", "django_celery_results", "sites"}
_CLOSED_FIELDS = re.compile(
    r"password|passwd|secret|(^|_)token($|_)|(api|private|session)_?key|^is_(staff|superuser)$", re.IGNORECASE
)
# A subclass comes before its parent.
_KINDS: list[tuple[Any, str]] = [
    (models.BooleanField, "boolean"),
    (models.IntegerField, "integer"),
    (models.DecimalField | models.FloatField, "number"),
    (models.DateTimeField, "datetime"),
    (models.DateField, "date"),
    (models.TimeField, "time"),
    (models.CharField | models.TextField, "text"),
    (models.UUIDField | models.GenericIPAddressField | models.DurationField, "string"),
    (models.JSONField, "json"),
]


@dataclass(frozen=True)
class Column:
    """A field of the model, or of a row that its foreign keys lead to."""

    field: Any
    hops: tuple[Any, ...] = ()

    @property
    def path(self) -> str:
        return "__".join(field.name for field in (*self.hops, self.field))

    @property
    def label(self) -> str:
        return " › ".join(str(capfirst(field.verbose_name)) for field in (*self.hops, self.field))

    @property
    def stored(self) -> Any:
        """The field that gives the value its type. A foreign key is only ever a key, never `str(row)`."""
        field = self.field
        while field.is_relation:
            field = field.target_field
        return field.output_field if field.generated else field

    @property
    def kind(self) -> str:
        return next((kind for classes, kind in _KINDS if isinstance(self.stored, classes)), "")

    @property
    def is_key(self) -> bool:
        return bool(self.field.is_relation or self.field.primary_key)

    @property
    def is_free_text(self) -> bool:
        return self.kind == "text" and not self.stored.choices

    @property
    def is_writable(self) -> bool:
        automatic = self.field.auto_created or isinstance(self.field, models.AutoField)
        return bool(self.field.editable and not automatic and not self.hops and self.kind != "json")

    @property
    def relations(self) -> Iterator[tuple[str, Model]]:
        """The path and model of each related row on the way to the field."""
        for depth, hop in enumerate(self.hops, 1):
            yield "__".join(field.name for field in self.hops[:depth]), hop.related_model


def is_user(model: Model) -> bool:
    return model._meta.concrete_model is get_user_model()._meta.concrete_model


def is_closed(model: Model) -> bool:
    """Sessions, tokens, permissions and our own tables, also behind a proxy or a subclass."""
    labels = {base._meta.app_label for base in model.__mro__ if hasattr(base, "_meta")}
    grants = any(field.related_model is Permission for field in model._meta.fields)
    return bool(
        labels & _CLOSED_APPS
        or grants
        or issubclass(model, Group | Permission | AbstractBaseSession)
        or _CLOSED_FIELDS.search(model._meta.pk.name)
    )


def exposable_models() -> dict[str, Model]:
    return {
        model._meta.label: model
        for model in apps.get_models()
        if not is_closed(model) and Column(model._meta.pk).kind
    }


def offered_models(chosen: str = "") -> dict[str, Model]:
    """For a picker. The framework's own tables are not closed, since relations lead through them."""
    return {
        label: model
        for label, model in exposable_models().items()
        if label == chosen or model._meta.app_label not in _INTERNAL_APPS
    }


@cache
def columns(model: Model) -> dict[str, Column]:
    """Only forward foreign keys are followed, so that no column multiplies rows."""
    found = sorted(_columns(model, ()), key=lambda column: [hop.name for hop in column.hops])
    return {column.path: column for column in found}


def _columns(model: Model, hops: tuple[Any, ...]) -> Iterator[Column]:
    for field in model._meta.fields:
        column = Column(field, hops)
        if not field.concrete or not column.kind or (hops and field.primary_key):
            continue
        if isinstance(field, SecretField) or _CLOSED_FIELDS.search(field.name):
            continue
        if not isinstance(field, models.ForeignKey):
            yield column
        elif not is_closed(field.related_model) and not _CLOSED_FIELDS.search(column.stored.name):
            yield column
            if len(hops) < MAX_READ_HOPS and not field.remote_field.parent_link:
                yield from _columns(field.related_model, (*hops, field))


@cache
def child_columns(model: Model) -> dict[str, tuple[Any, Column]]:
    """By paths such as `lines__product__name`: the reverse relation, and the column of its model."""
    return {
        f"{link.name}__{path}": (link, column)
        for link in model._meta.related_objects
        if link.one_to_many and not is_closed(link.related_model) and Column(link.related_model._meta.pk).kind
        for path, column in columns(link.related_model).items()
        if (*column.hops, column.field)[0] != link.field
    }


@cache
def owner_paths(model: Model) -> list[str]:
    """The ways from a row to a user, shortest first."""
    paths = sorted(_owner_paths(model, (model,), may_branch=True), key=lambda path: path.count("__"))
    return ["pk", *paths] if is_user(model) else paths


def _owner_paths(model: Model, seen: tuple[Model, ...], may_branch: bool) -> Iterator[str]:
    for field in model._meta.get_fields():
        target: Any = field.related_model
        branches = bool(field.many_to_many or field.one_to_many)
        if target is None or is_closed(target) or (branches and not may_branch):
            continue
        if is_user(target):
            yield field.name
        elif target not in seen and len(seen) < MAX_OWNER_HOPS:
            for rest in _owner_paths(target, (*seen, target), may_branch and not branches):
                yield f"{field.name}__{rest}"


@cache
def grants(model: Model) -> dict[str, tuple[Model, str]]:
    """Which related rows can be opened: `shop.Product` is all of them, `shop.Order:customer` one's own."""
    children = child_columns(model).values()
    known = [*columns(model).values(), *(column for _link, column in children)]
    related = {column.field.related_model for column in known if column.field.is_relation}
    related |= {link.related_model for link, _column in children}
    return {
        f"{target._meta.label}:{path}".rstrip(":"): (target, path)
        for target in sorted(related - {model}, key=lambda target: target._meta.label)
        for path in ["", *([] if is_user(target) else owner_paths(target))]
    }


def permissions() -> dict[str, str]:
    """Read from the models, so that a configuration can be checked before the tables are filled."""
    found = {}
    for meta in (model._meta for model in apps.get_models()):
        for action in meta.default_permissions:
            codename = get_permission_codename(action, meta)
            found[f"{meta.app_label}.{codename}"] = f"Can {action} {meta.verbose_name}"
        found |= {f"{meta.app_label}.{codename}": str(name) for codename, name in meta.permissions}
    return found
