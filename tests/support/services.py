"""Throwaway Redis and PostgreSQL servers on loopback. Nothing here needs pytest."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import redis


class ServiceMissing(Exception):
    """The program is not installed."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout=30, what="the condition"):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}.")
        time.sleep(0.05)
    return value


def end_process(process, how=signal.SIGTERM, timeout=20):
    if process and process.poll() is None:
        process.send_signal(how)
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


class Server:
    """A process with its own port and directory. `with` starts it, and removes both at the end."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.directory = Path(tempfile.mkdtemp(prefix=f"steward-{type(self).__name__.lower()}-"))
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception):
        self.close()

    def start(self):
        self.process = self._launch()
        wait_until(lambda: self.process.poll() is not None or self._ready(), 90, type(self).__name__)
        if self.process.poll() is not None:
            raise RuntimeError(f"{type(self).__name__} did not start:\n{self.logs()}")
        return self

    def stop(self):
        end_process(self.process, self.stop_signal)

    def kill(self):
        end_process(self.process, signal.SIGKILL)

    @contextmanager
    def frozen(self):
        """It and its children keep their connections, and answer nothing."""
        pid = self.process.pid
        os.kill(pid, signal.SIGSTOP)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        try:
            for child in children:
                os.kill(int(child), signal.SIGSTOP)
            yield
        finally:
            for each in (*children, pid):
                os.kill(int(each), signal.SIGCONT)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def logs(self):
        files = sorted(self.directory.glob("*.log"))
        return "\n".join(f"--- {file.name}\n{file.read_text(errors='replace')}" for file in files)

    def _spawn(self, command, log="server", **options):
        with (self.directory / f"{log}.log").open("a") as output:
            options = {"cwd": self.directory, "stdin": subprocess.DEVNULL, **options}
            return subprocess.Popen(command, stdout=output, stderr=output, **options)

    def _launch(self):
        raise NotImplementedError

    def _ready(self):
        raise NotImplementedError


class Redis(Server):
    """Saves nothing, so a restart brings it back empty."""

    def __init__(self):
        if not shutil.which("redis-server"):
            raise ServiceMissing("Redis is not installed (redis-server)")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._databases = 0

    def create_database(self):
        """The address of a database that nobody else uses."""
        self._databases += 1
        return f"redis://127.0.0.1:{self.port}/{self._databases}"

    def _launch(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--databases", "1024"]
        return self._spawn(["redis-server", *options])

    def _ready(self):
        try:
            with redis.Redis.from_url(self.url, socket_timeout=1, retry=None) as client:
                return client.ping()
        except redis.RedisError:
            return False


class Postgres(Server):
    """Keeps its data over a restart. `durable=True` leaves fsync on, as in production."""

    # The "fast" shutdown, which does not wait for clients to leave.
    stop_signal = signal.SIGINT

    def __init__(self, durable=False):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or (debian and debian[-1])
        if not initdb:
            raise ServiceMissing("PostgreSQL is not installed (initdb)")
        super().__init__()
        self.url = self._url("postgres")
        self._programs = Path(initdb).resolve().parent
        self._durable = durable
        self._account = {}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            self._account = {"user": "postgres", "group": "postgres", "extra_groups": []}
            shutil.chown(self.directory, "postgres", "postgres")

    def create_database(self, template=None):
        """The address of a new database: empty, or a copy of the one at the address `template`."""
        name = f"db_{uuid.uuid4().hex}"
        source = template.rpartition("/")[2] if template else "template1"
        self._client("createdb", "--template", source, name).check_returncode()
        return self._url(name)

    def _url(self, name):
        return f"postgres://steward@127.0.0.1:{self.port}/{name}"

    def _client(self, program, *arguments):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "steward"]
        return subprocess.run([self._programs / program, *address, *arguments], stdout=subprocess.DEVNULL)

    def _launch(self):
        if not (self.directory / "data").exists():
            options = ["-D", "data", "-U", "steward", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
            self._spawn([self._programs / "initdb", *options], **self._account).wait()
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        if not self._durable:
            options += ["-c", "fsync=off", "-c", "synchronous_commit=off", "-c", "full_page_writes=off"]
        return self._spawn([self._programs / "postgres", *options], **self._account)

    def _ready(self):
        return self._client("pg_isready", "-d", "postgres").returncode == 0
