"""Single-table statements whose SQL is built once.

A run makes some sixty small queries, and the ORM spends several times longer on building each than the
database on answering it. Use these on that path only. Values are converted by the model's own fields, but
no signal is sent. A condition is `field=value` (None is NULL), or `field__lt`, `__lte`, `__gt` or `__gte`.
`field__in` takes a tuple of constant words. They are written into the statement, because SQLite uses a
partial index only then.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import Model
from django.db.models.expressions import DatabaseDefault

from tools.plumbing.sql.cursors import execute

M = TypeVar("M", bound=Model)
Shape = tuple[tuple[str, Any], ...]  # each condition's name, with its words or whether its value is None
Columns = list[tuple[Any, type | None]]  # each field, and the type that it stores as it is

ROWS_AT_ONCE = 8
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


def select(model: type[M], **options: Any) -> list[M]:
    return _instances(model, values(model, (), **options))


def first(model: type[M], **options: Any) -> M | None:
    return next(iter(select(model, at=0, **options)), None)


def values(
    model: type[Model], names: tuple[str, ...], *, order: str = "", at: int | None = None, **where: Any
) -> list[list[Any]]:
    """With `at`, only the row that so many others precede."""
    connection = connections[DEFAULT_DB_ALIAS]
    condition, parameters = _where(model, where, connection)
    selection = _selection(model, names)
    statement = f"SELECT {selection.columns} FROM {selection.tables}{condition}"
    if order:
        statement += f" ORDER BY {_column(model, order.lstrip('-'))}{' DESC' if order[0] == '-' else ''}"
    if at is not None:
        statement += f" LIMIT 1 OFFSET {at:d}"
    return _converted(model, names, execute(connection, statement, parameters)[0], connection)


def insert(row: Model, *, ignore_conflicts: bool = False) -> None:
    """An automatic key is always made anew: one from an attempt that was rolled back may be taken by now."""
    connection, model = connections[DEFAULT_DB_ALIAS], type(row)
    given = _given(row)
    statement, columns, made = _insertion(model, tuple(given), ignore_conflicts)
    found, _ = execute(connection, statement, _prepared(columns, given.values(), connection))
    for stored in _converted(model, made, found, connection):
        vars(row).update(zip(made, stored, strict=True))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def insert_all(model: type[M], rows: Sequence[M]) -> None:
    """The rows do not learn their keys. They go a few at a time, since each count is another statement."""
    connection = connections[DEFAULT_DB_ALIAS]
    for start in range(0, len(rows), ROWS_AT_ONCE):
        for names, alike in groupby(map(_given, rows[start : start + ROWS_AT_ONCE]), tuple):
            group = list(alike)
            statement, columns, _ = _insertion(model, names, False, len(group))
            parameters = [
                value for given in group for value in _prepared(columns, given.values(), connection)
            ]
            execute(connection, statement, parameters)


def _given(row: Model) -> dict[str, Any]:
    given = {field.attname: field.pre_save(row, True) for field in _insertable(type(row))}
    return {name: value for name, value in given.items() if type(value) is not DatabaseDefault}


def update(
    model: type[Model],
    where: Mapping[str, Any],
    changes: Mapping[str, Any],
    *,
    adding: bool = False,
    idle_seconds: float | None = None,
) -> int:
    """Set the columns, or add to them. Returns how many rows matched.

    PostgreSQL ends the session if its transaction then sits idle for `idle_seconds`, holding the rows' locks.
    """
    connection, limit = connections[DEFAULT_DB_ALIAS], ""
    if idle_seconds and connection.vendor == "postgresql":
        limit = f"set_config('idle_in_transaction_session_timeout', '{round(idle_seconds * 1000):d}', true)"
    return _update(connection, model, where, changes, adding, limit)[1]


def updated(
    model: type[M], where: Mapping[str, Any], changes: Mapping[str, Any], *, adding: bool = False
) -> M | None:
    """Like `update` for one row, which comes back as it now is."""
    connection = connections[DEFAULT_DB_ALIAS]
    rows, _ = _update(connection, model, where, changes, adding, _selection(model, ()).columns)
    return next(iter(_instances(model, _converted(model, (), rows, connection))), None)


def save(row: Model, names: Iterable[str]) -> None:
    model = type(row)
    update(model, {"pk": row.pk}, {name: getattr(row, _field(model, name).attname) for name in names})


def _update(
    connection: Any, model: Any, where: Mapping[str, Any], changes: Mapping[str, Any], adding: bool, back: str
) -> tuple[list[Any], int]:
    statement, columns = _assignment(model, tuple(changes), adding)
    condition, parameters = _where(model, where, connection)
    parameters[:0] = _prepared(columns, changes.values(), connection)
    return execute(connection, statement + condition + (back and f" RETURNING {back}"), parameters)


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
def _insertable(model: Any) -> list[Any]:
    meta = model._meta
    return [field for field in meta.concrete_fields if not (field is meta.auto_field or field.generated)]


@functools.cache
def _insertion(
    model: Any, names: tuple[str, ...], ignore_conflicts: bool, rows: int = 1
) -> tuple[str, Columns, Any]:
    """The statement, the columns that it takes, and the names of those that the database fills in."""
    fields = [_field(model, name) for name in names]
    made = [field for field in model._meta.concrete_fields if field not in fields]
    statement = "INSERT INTO {} ({}) VALUES {}".format(
        _quote(model._meta.db_table),
        ", ".join(_quote(field.column) for field in fields),
        ", ".join([f"({', '.join(['%s'] * len(fields))})"] * rows),
    )
    statement += " ON CONFLICT DO NOTHING" if ignore_conflicts else ""
    statement += f" RETURNING {', '.join(_quote(field.column) for field in made)}" if made else ""
    return statement, _columns(fields), tuple(field.attname for field in made)


@functools.cache
def _assignment(model: Any, names: tuple[str, ...], adding: bool) -> tuple[str, Columns]:
    fields = [_field(model, name) for name in names]
    columns = [_quote(field.column) for field in fields]
    assignments = (f"{column} = {column} + %s" if adding else f"{column} = %s" for column in columns)
    return f"UPDATE {_quote(model._meta.db_table)} SET {', '.join(assignments)}", _columns(fields)


def _where(model: Any, where: Mapping[str, Any], connection: Any) -> tuple[str, list[Any]]:
    shape = tuple([(name, value if name[-4:] == "__in" else value is None) for name, value in where.items()])
    condition, columns = _condition(model, shape)
    return condition, _prepared(columns, [where[name] for name, fixed in shape if fixed is False], connection)


@functools.cache
def _condition(model: Any, shape: Shape) -> tuple[str, Columns]:
    parts, fields = [], []
    for lookup, fixed in shape:
        name, _, operator = lookup.partition("__")
        if operator == "in":
            if not all(map(str.isidentifier, fixed)):
                raise ValueError(f"{lookup} takes constant words, and got {fixed!r}.")
            test = f"IN ({', '.join(map(repr, fixed))})"
        else:
            test = "IS NULL" if fixed else f"{_OPERATORS[operator]} %s"
        parts.append(f"{_column(model, name)} {test}")
        fields += [] if fixed else [_field(model, name)]
    return " WHERE " + " AND ".join(parts) if parts else "", _columns(fields)
