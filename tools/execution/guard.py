"""Watch the queries of one `read` or `write` call, on every database."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from django.db import DatabaseError, InterfaceError, OperationalError, connections
from django.db.transaction import TransactionManagementError

from tools.execution.clock import Clock
from tools.execution.database import home_connection
from tools.execution.statements import classify

READ_ONLY_VIOLATION = "25006"  # PostgreSQL's SQLSTATE
TRANSACTION_IDLE, TRANSACTION_FAILED = 0, 3  # libpq's transaction status
SQLITE_STEPS_PER_CHECK = 100_000


class Refused(Exception):
    """Raised into a tool at a query that it may not make."""


class Guard:
    """Create and use it on the tool's thread. Only `stop` is for other threads."""

    def __init__(self, clock: Clock, *, writes: bool, inline: bool) -> None:
        self.clock = clock
        self.writes = writes
        self.inline = inline
        self.home: Any = home_connection()
        self.refusal = ""  # kept here too, since the tool may swallow the exception
        self._stopped = self._watching = False
        self._used: Any = None  # the driver's connection to Steward's database
        self._transaction: Any = None  # the same, for as long as `stop` may roll it back
        self._in_query = threading.RLock()
        if not inline:
            self.home.errors_occurred = False  # An earlier call on this thread may have left it set.

    @property
    def expired(self) -> bool:
        return self._stopped or not self.clock.remaining()

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as stack:
            for connection in connections.all():
                # Not `execute_wrapper`, which pops whatever a `connection_created` receiver added since.
                connection.execute_wrappers.append(self)
                stack.callback(self._leave, connection)
            self._watching = True
            stack.callback(self._let_go)
            if self.writes and not self.inline:
                self._transaction = self._used = self.home.connection
                self._limit_transaction()
            yield

    def stop(self) -> None:
        """Refuse all further queries and free a write's locks, even though its thread may hang for ever."""
        self._stopped = True
        # If a query is under way, the tool's own thread comes here when that ends.
        if self._in_query.acquire(blocking=False):
            try:
                if self._transaction is not None:
                    with suppress(self.home.Database.Error):
                        self._transaction.rollback()
                if self._watching and not self.inline and getattr(self.home, "pool", None):
                    self._take_connection_back()
            finally:
                self._in_query.release()

    def _take_connection_back(self) -> None:
        """Or each tool that hangs would cost the pool a connection for good."""
        driver = self.home.connection
        if driver is None or not driver.lock.acquire(blocking=False):
            return
        try:
            driver.close()  # so that the pool replaces it, and the tool's cursors can reach nobody else's
        finally:
            driver.lock.release()
        self.home.inc_thread_sharing()
        try:
            self.home.close()
        finally:
            self.home.dec_thread_sharing()

    def require_sound_transaction(self) -> None:
        """After a swallowed database error, a commit would roll back without a word."""
        if self.home.needs_rollback or (
            self.home.vendor == "postgresql"
            and self.home.connection.info.transaction_status == TRANSACTION_FAILED
        ):
            raise TransactionManagementError(
                "The tool returned, but its transaction cannot be committed. To go on after a database "
                "error, wrap the query in transaction.atomic()."
            )

    def lost_connection(self, error: BaseException | None) -> bool:
        if getattr(self._used, "broken", False):
            return True
        could_not_connect = self.home.connection is None and self.home.errors_occurred
        return could_not_connect and isinstance(error, OperationalError | InterfaceError)

    def __call__(self, execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: Any) -> Any:
        connection = context["connection"]
        if connection is self.home:
            self._used = connection.connection
        kind = classify(_text(sql, connection))
        may_write = self.writes and connection is self.home
        if kind == "commit" or (kind == "write" and not may_write):
            raise self._refuse(connection, kind)
        try:
            with self._in_query:
                # Savepoints stay usable in a test's transaction, which must outlive the call.
                if self.expired and not (self.inline and kind == "control"):
                    raise Refused("The call has timed out or was abandoned.")
                if connection.vendor == "sqlite":
                    connection.connection.set_progress_handler(self._interrupts, SQLITE_STEPS_PER_CHECK)
                    if not may_write and sql in ("BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"):
                        sql = "BEGIN"  # A reader's atomic block must not take the write lock.
                elif connection.vendor == "postgresql" and kind == "read" and not may_write:
                    with self._read_only(connection):
                        return execute(sql, params, many, context)
                return execute(sql, params, many, context)
        finally:
            if self._stopped:
                self.stop()

    @contextmanager
    def _read_only(self, connection: Any) -> Iterator[None]:
        """Let PostgreSQL refuse what the text does not show, such as a function that writes.

        Done for each statement: a session setting would leak through a pooler, and one long transaction
        would stay open while the tool waits for something else.
        """
        if connection.get_autocommit() and connection.connection.info.transaction_status == TRANSACTION_IDLE:
            begin = f"BEGIN READ ONLY; SET LOCAL statement_timeout = {self._milliseconds_left()}"
            keep, undo = "COMMIT", "ROLLBACK"
        else:
            begin = "SAVEPOINT steward_read; SET TRANSACTION READ ONLY"
            keep, undo = "RELEASE steward_read", "ROLLBACK TO steward_read; RELEASE steward_read"
        _send(connection, begin)
        try:
            yield
        except BaseException as error:
            with suppress(DatabaseError, InterfaceError):
                _send(connection, undo)
            if getattr(error.__cause__, "sqlstate", None) == READ_ONLY_VIOLATION:
                raise self._refuse(connection, "write") from error
            raise
        _send(connection, keep)

    def _limit_transaction(self) -> None:
        """Have PostgreSQL free the locks even if this whole process freezes."""
        if self.home.vendor == "postgresql":
            # A second late, so that our own deadline comes first and the engine's last queries have time.
            limit = self._milliseconds_left() + 1000
            settings = ("statement_timeout", "idle_in_transaction_session_timeout")
            _send(self.home, "; ".join(f"SET LOCAL {name} = {limit}" for name in settings))

    def _refuse(self, connection: Any, kind: str) -> Refused:
        if not self.writes:
            self.refusal = (
                "This tool may only read, but it tried to change the database. Its author must declare "
                'effect="write", or effect="external" if it changes anything but the site\'s own database.'
            )
        elif kind == "commit":
            self.refusal = "This tool tried to end its own transaction. Steward commits it with the log."
        else:
            self.refusal = (
                f"This tool tried to change the database {connection.alias!r}, which is outside its "
                'transaction. Nothing was changed. Its author must declare effect="external".'
            )
        return Refused(self.refusal)

    def _interrupts(self) -> bool:
        return self.expired

    def _milliseconds_left(self) -> int:
        return max(1, math.ceil(min(self.clock.remaining(), 86_400) * 1000))

    def _let_go(self) -> None:
        with self._in_query:
            self._transaction, self._watching = None, False

    def _leave(self, connection: Any) -> None:
        connection.execute_wrappers.remove(self)
        if connection.vendor == "sqlite" and connection.connection and not connection.closed_in_transaction:
            connection.connection.set_progress_handler(None, 0)


def _send(connection: Any, sql: str) -> None:
    """Run our own statement past the execute wrappers."""
    with connection.wrap_database_errors, connection.connection.cursor() as cursor:
        cursor.execute(sql)


def _text(sql: Any, connection: Any) -> str:
    if hasattr(sql, "as_string"):  # composed with psycopg.sql
        return sql.as_string(connection.connection)
    return sql.decode(errors="replace") if isinstance(sql, bytes) else str(sql)
