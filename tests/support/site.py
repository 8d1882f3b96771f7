"""The standalone site as real processes. Nothing here needs pytest."""

import atexit
import functools
import shutil
import socket
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import httpx2

from tests.support.isolation import clean_environment
from tests.support.services import Server, end_process

ROOT = Path(__file__).resolve().parents[2]
MANAGE = [sys.executable, str(ROOT / "manage.py")]
PASSWORD = "correct horse battery"


class Site(Server):
    """`manage.py steward serve --no-worker` with a home of its own; `admin` logs in with `PASSWORD`.

    `Site()` runs embedded on SQLite. `Site(redis=redis_server, postgres=postgres_server)` gets a new
    database on each, and its runs wait for `start_worker()`. `env` adds environment variables.
    `manage` and `shell` work before `start` too. Use it in a `with` block, or call `close`.
    """

    # Sites that are not closed yet: a failing test shows their logs.
    open_sites = []

    def __init__(self, *, redis=None, postgres=None, apps=("tests.host",), env=None, manage=MANAGE):
        super().__init__()
        self._command = tuple(manage)  # another checkout's can stand in
        self.url = f"http://127.0.0.1:{self.port}"
        self.home = self.directory / "home"
        self.workers = []
        self._clients = []
        variables = {"STEWARD_APPS": ",".join(apps), "DJANGO_SUPERUSER_PASSWORD": PASSWORD, **(env or {})}
        home, database = _migrated(self._command, postgres, variables["STEWARD_APPS"])
        shutil.copytree(home, self.home)
        if postgres:
            variables["DATABASE_URL"] = postgres.create_database(template=database)
        if redis:
            variables["REDIS_URL"] = redis.create_database()
        self.env = clean_environment(STEWARD_HOME=self.home, **variables)
        self.open_sites.append(self)

    def start_worker(self, *arguments):
        """Start `steward worker` and return its process, without waiting: runs queue until it is up."""
        command = [*self._command, "steward", "worker", *arguments]
        self.workers.append(self._spawn(command, f"worker-{len(self.workers)}", env=self.env))
        return self.workers[-1]

    def manage(self, *arguments, check=True, input=None):
        """Run `manage.py` to its end and return the `CompletedProcess`, with text output."""
        return _manage(self._command, self.env, *arguments, check=check, input=input)

    def shell(self, code):
        """Run Python inside the site and return what it printed."""
        return self.manage(
            "shell", "--no-imports", "-c", f"exec({textwrap.dedent(code)!r}, {{}})"
        ).stdout.strip()

    def create_user(self, username, **fields):
        """Add a user who logs in with `PASSWORD`."""
        self.shell(f"""
            from django.contrib.auth import get_user_model
            get_user_model().objects.create_user({username!r}, password={PASSWORD!r}, **{fields!r})
        """)

    def key(self, username, *scopes):
        """A new API key. A user who does not exist yet is added, with no rights and no password."""
        return self.shell(f"""
            from django.contrib.auth import get_user_model
            from django.core.management import call_command
            get_user_model().objects.get_or_create(username={username!r})
            call_command("steward", "key", {username!r}, *{[f"--scope={scope}" for scope in scopes]!r})
        """)

    def client(self, key=None):
        """An HTTP client for this site, closed with it. Paths start at the root: `/api/v1/runs/`."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._clients.append(httpx2.Client(base_url=self.url, headers=headers, timeout=70, trust_env=False))
        return self._clients[-1]

    def close(self):
        for client in self._clients:
            client.close()
        for worker in self.workers:
            end_process(worker, timeout=10)
        if self in self.open_sites:
            self.open_sites.remove(self)
        super().close()

    def _launch(self):
        command = [*self._command, "steward", "serve", "--no-worker", "--port", str(self.port)]
        return self._spawn(command, env=self.env)

    def _ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _manage(manage, env, *arguments, check=True, input=None):
    command = [*manage, *map(str, arguments)]
    result = subprocess.run(command, env=env, input=input or "", capture_output=True, text=True, timeout=150)
    if check and result.returncode:
        raise RuntimeError(f"manage.py {arguments[0]} failed:\n{result.stdout}{result.stderr}")
    return result


@functools.cache
def _migrated(manage, postgres, apps):
    """A home and a database address to copy: migrating once is much quicker than once for each site."""
    home = tempfile.mkdtemp(prefix="steward-template-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    database = postgres.create_database() if postgres else ""
    # The second pass adds the tables of apps without migrations, which may refer to the others.
    code = "import django.core.management as m; m.call_command('migrate'); "
    code += "m.call_command('migrate', run_syncdb=True)"
    env = clean_environment(STEWARD_HOME=home, STEWARD_APPS=apps, DATABASE_URL=database)
    _manage(manage, env, "shell", "--no-imports", "-c", code)
    return home, database
