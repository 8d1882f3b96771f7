"""Django's PostgreSQL backend with a pool that recovers at once from a server restart."""

from typing import Any

import psycopg
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Replace all idle connections when one is found dead.

        `CONN_HEALTH_CHECKS` tries them one by one with a doubling pause between, so ten dead
        connections take longer than the pool's timeout.
        """
        connection = super().get_new_connection(conn_params)
        if not self.pool:
            return connection
        try:
            self.pool.check_connection(connection)
        except psycopg.Error:
            self.pool.putconn(connection)
            self.pool.check()
            return super().get_new_connection(conn_params)
        return connection
