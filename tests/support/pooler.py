"""PgBouncer in transaction mode, on loopback."""

import os
import shutil
import socket

from tests.support.services import Server, ServiceMissing

CONFIGURATION = """
[databases]
* = host=127.0.0.1 port={behind} user=steward
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
default_pool_size = 4
min_pool_size = 4
"""


class PgBouncer(Server):
    def __init__(self, postgres):
        self._program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if not self._program:
            raise ServiceMissing("PgBouncer is not installed (pgbouncer)")
        super().__init__()
        self._behind = postgres.port
        # It refuses to run as root.
        self._account = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        if self._account:
            shutil.chown(self.directory, **self._account)

    def in_front_of(self, url):
        return url.replace(f":{self._behind}/", f":{self.port}/")

    def _launch(self):
        (self.directory / "pooler.ini").write_text(CONFIGURATION.format(behind=self._behind, port=self.port))
        return self._spawn([self._program, "pooler.ini"], **self._account)

    def _ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
