"""Single-table statements whose SQL is built once.

A run makes some sixty small queries, and the ORM spends several times longer on building each than the
database on answering it. Use these on that path only. Values are converted by the model's own fields, but
no signal is sent. A condition is `field=value` (None is NULL), or `field__lt`, `__lte`, `__gt` or `__gte`.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import Model

from tools.plumbing.sql.cursors import execute

M = TypeVar("M", bound=Model)
Shape = tuple[tuple[str, bool], ...]  # each condition's name, and whether its value is None
Columns = list[tuple[Any, type | None]]  # each field, and the type that it stores as it is

_OPERATORS = {"": "=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_STORED_AS_IT_IS = {
    **dict.fromkeys([models.CharField, models.TextField], str),
    **dict.fromkeys([models.PositiveIntegerField, models.PositiveBigIntegerField, models.BigAutoField], int),
    models.BooleanField: bool,
    models.FloatField: float,
}


class _Selection(NamedTuple):
    columns: str
    tables: str  # several, for a user model that inherits from another
    names: Sequence[str]
    converters: list[Any]


def select(model: type[M], *, order: str = "", tail: str = "", **where: Any) -> list[M]:
    """`tail` is SQL such as "LIMIT 1"."""
    return _instances(model, values(model, (), order=order, tail=tail, **where))


def first(model: type[M], **options: Any) -> M | None:
    return next(iter(select(model, tail="LIMIT 1", **options)), None)


def values(
    model: type[Model],
    names: tuple[str, ...],
    *,
    order: str = "",
    tail: str = "",
    **where: Any,
) -> list[list[Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    condition, parameters = _where(model, where, connection)
    selection = _selection(model, names)
    statement = f"SELECT {selection.columns} FROM {selection.tables}{condition}"
    if order:
        statement += f" ORDER BY {_column(model, order.lstrip('-'))}{' DESC' if order[0] == '-' else ''}"
    return _converted(model, names, execute(connection, f"{statement} {tail}", parameters)[0], connection)


def insert(row: Model, *, ignore_conflicts: bool = False) -> None:
    """An automatic key is always made anew: one from an attempt that was rolled back may be taken by now."""
    connection = connections[DEFAULT_DB_ALIAS]
    statement, columns = _insertion(type(row), ignore_conflicts)
    given = [getattr(row, field.attname) for field, _ in columns]
    keys, _ = execute(connection, statement, _prepared(columns, given, connection))
    if row._meta.auto_field:
        row.pk = keys[0][0] if keys else None
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(
    model: type[Model],
    where: Mapping[str, Any],
    changes: Mapping[str, Any],
    *,
    adding: bool = False,
    tail: str = "",
) -> int:
    """Set the columns, or add to them. Returns how many rows matched."""
    return _update(connections[DEFAULT_DB_ALIAS], model, where, changes, adding, tail)[1]


def updated(
    model: type[M], where: Mapping[str, Any], changes: Mapping[str, Any], *, adding: bool = False
) -> M | None:
    """Like `update` for one row, which comes back as it now is."""
    connection = connections[DEFAULT_DB_ALIAS]
    rows, _ = _update(connection, model, where, changes, adding, f"RETURNING {_selection(model, ()).columns}")
    return next(iter(_instances(model, _converted(model, (), rows, connection))), None)


def save(row: Model, names: Iterable[str]) -> None:
    model = type(row)
    update(model, {"pk": row.pk}, {name: getattr(row, _field(model, name).attname) for name in names})


def _update(
    connection: Any, model: Any, where: Mapping[str, Any], changes: Mapping[str, Any], adding: bool, tail: str
) -> tuple[list[Any], int]:
    statement, columns = _assignment(model, tuple(changes), adding)
    condition, parameters = _where(model, where, connection)
    parameters[:0] = _prepared(columns, changes.values(), connection)
    return execute(connection, f"{statement}{condition} {tail}", parameters)


def _converted(model: Any, names: tuple[str, ...], found: list[Any], connection: Any) -> list[list[Any]]:
    rows = list(map(list, found))
    for index, (functions, expression) in _selection(model, names).converters if rows else ():
        for convert in functions:
            for row in rows:
                row[index] = convert(row[index], expression, connection)
    return rows


def _instances(model: type[M], rows: list[list[Any]]) -> list[M]:
    return [model.from_db(DEFAULT_DB_ALIAS, _selection(model, ()).names, row) for row in rows]


def _prepared(columns: Columns, given: Iterable[Any], connection: Any) -> list[Any]:
    return [
        value if value is None or type(value) is plain else field.get_db_prep_save(value, connection)
        for (field, plain), value in zip(columns, given, strict=True)
    ]


def _columns(fields: Iterable[Any]) -> Columns:
    return [(field, _STORED_AS_IT_IS.get(type(field))) for field in fields]


@functools.cache
def _field(model: Any, name: str) -> Any:
    return model._meta.pk if name == "pk" else model._meta.get_field(name)


@functools.cache
def _quote(name: Any) -> str:
    return connections[DEFAULT_DB_ALIAS].ops.quote_name(name)


@functools.cache
def _column(model: Any, name: str) -> str:
    field = _field(model, name)
    return f"{_quote(field.model._meta.db_table)}.{_quote(field.column)}"


@functools.cache
def _selection(model: Any, names: tuple[str, ...]) -> _Selection:
    rows = model._base_manager.order_by()
    compiler = (rows.values_list(*names) if names else rows).query.get_compiler(DEFAULT_DB_ALIAS)
    columns, _, tables = compiler.as_sql()[0].removeprefix("SELECT ").partition(" FROM ")
    selected = [column for column, *_ in compiler.select]
    attributes = [column.target.attname for column in selected]
    return _Selection(columns, tables, attributes, [*compiler.get_converters(selected).items()])


@functools.cache
def _insertion(model: Any, ignore_conflicts: bool) -> tuple[str, Columns]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    statement = "INSERT INTO {} ({}) VALUES ({})".format(
        _quote(meta.db_table),
        ", ".join(_quote(field.column) for field in fields),
        ", ".join(["%s"] * len(fields)),
    )
    statement += " ON CONFLICT DO NOTHING" if ignore_conflicts else ""
    statement += f" RETURNING {_quote(meta.pk.column)}" if meta.auto_field else ""
    return statement, _columns(fields)


@functools.cache
def _assignment(model: Any, names: tuple[str, ...], adding: bool) -> tuple[str, Columns]:
    fields = [_field(model, name) for name in names]
    columns = [_quote(field.column) for field in fields]
    assignments = (f"{column} = {column} + %s" if adding else f"{column} = %s" for column in columns)
    return f"UPDATE {_quote(model._meta.db_table)} SET {', '.join(assignments)}", _columns(fields)


def _where(model: Any, where: Mapping[str, Any], connection: Any) -> tuple[str, list[Any]]:
    condition, columns = _condition(model, tuple([(name, value is None) for name, value in where.items()]))
    return condition, _prepared(columns, [value for value in where.values() if value is not None], connection)


@functools.cache
def _condition(model: Any, shape: Shape) -> tuple[str, Columns]:
    parts, fields = [], []
    for lookup, is_null in shape:
        name, _, operator = lookup.partition("__")
        parts.append(f"{_column(model, name)} {'IS NULL' if is_null else _OPERATORS[operator] + ' %s'}")
        fields += [] if is_null else [_field(model, name)]
    return " WHERE " + " AND ".join(parts) if parts else "", _columns(fields)
