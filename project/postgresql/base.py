"""Django's PostgreSQL backend with a pool that recovers at once from a server restart."""

import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base

from tools.plumbing.connections import is_pooled
from tools.plumbing.sockets import is_ready

TRUST_SECONDS = 5
SECONDS_FOR_EACH_AHEAD = 0.05


def _is_doubtful(connection: Any) -> bool:
    """A server that closes a connection says so, but a firewall drops an idle one in silence."""
    last_taken, connection.taken_at = getattr(connection, "taken_at", 0), time.monotonic()
    return connection.taken_at - last_taken > TRUST_SECONDS or is_ready(connection)


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Replace all idle connections when one is found dead.

        `CONN_HEALTH_CHECKS` tries them one by one with a doubling pause between, so ten dead
        connections take longer than the pool's timeout.
        """
        if not self.pool:
            return super().get_new_connection(conn_params)
        self._allow_for_the_line()
        connection = super().get_new_connection(conn_params)
        try:
            if _is_doubtful(connection):
                self.pool.check_connection(connection)
        except psycopg.Error:
            self.pool.putconn(connection)
            self.pool.check()
            return super().get_new_connection(conn_params)
        return connection

    def _allow_for_the_line(self) -> None:
        """A run takes the pool's timeout for an outage, and drops a reply that has been paid for."""
        usual = vars(self.pool).setdefault("usual_timeout", self.pool.timeout)
        self.pool.timeout = usual + self.pool.get_stats()["requests_waiting"] * SECONDS_FOR_EACH_AHEAD

    def chunked_cursor(self) -> Any:
        """Behind a pooler a cursor on the server would be gone by the next transaction."""
        self.ensure_connection()
        with self.wrap_database_errors:
            return self.cursor() if is_pooled(self.connection) else super().chunked_cursor()
