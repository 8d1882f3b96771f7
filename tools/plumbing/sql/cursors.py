"""Runs a statement on the quickest cursor that the database's driver has.

Django's own cursor never prepares a statement. With it, a run on PostgreSQL costs about 30% more CPU,
client and server together.
"""

from typing import Any

from tools.plumbing.connections import is_pooled

Result = tuple[list[Any], int]  # the rows, and how many were changed


def execute(connection: Any, statement: str, parameters: list[Any]) -> Result:
    """Whoever watches queries, as tests, monitoring and the guard of a tool do, gets Django's own cursor."""
    prepares = connection.settings_dict["OPTIONS"].get("prepare_threshold") is not None
    direct = _sqlite if connection.vendor == "sqlite" else _prepared if prepares else None
    if direct is None or connection.queries_logged or connection.execute_wrappers:
        with connection.cursor() as cursor:
            return _run(cursor, statement, parameters)
    connection.close_if_health_check_failed()
    if connection.connection is None:
        connection.ensure_connection()
    connection.validate_no_broken_transaction()
    with connection.wrap_database_errors:
        return direct(connection.connection, statement, parameters)


def _sqlite(driver: Any, statement: str, parameters: list[Any]) -> Result:
    """Django's cursor takes longer to rewrite the placeholders than SQLite takes to answer."""
    return _run(driver.cursor(), statement.replace("%s", "?"), parameters)


def _prepared(driver: Any, statement: str, parameters: list[Any]) -> Result:
    """Psycopg's cursor keeps its converters while it gets the very same string."""
    import psycopg

    cursors = vars(driver).setdefault("steward_cursors", {})
    if statement not in cursors:
        if is_pooled(driver):
            driver.prepare_threshold = None
        cursors[statement] = psycopg.Cursor(driver), statement
    cursor, same = cursors[statement]
    try:
        result = _run(cursor, same, parameters)
    except psycopg.errors.FeatureNotSupported as error:
        # A migration has changed a column's type. Callers recover as from any lost connection.
        driver.close()
        raise psycopg.OperationalError(f"A prepared statement is out of date: {error}") from error
    cursor.pgresult.clear()
    return result


def _run(cursor: Any, statement: str, parameters: list[Any]) -> Result:
    cursor.execute(statement, parameters)
    has_rows = statement.startswith("SELECT") or " RETURNING " in statement
    return cursor.fetchall() if has_rows else [], cursor.rowcount
