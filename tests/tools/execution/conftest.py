import threading

import pytest
from django.db import connection, connections
from django.db.backends.base.base import NO_DB_ALIAS

from tools import ToolContext, execution, tool


class Calls:
    """Starts functions as tools. Those that `hang` are let go, and waited for, when the test ends."""

    def __init__(self):
        self.hanging = threading.Semaphore(0)
        self._released = threading.Event()
        self._ends = []

    def start(self, effect, function, on_commit=None, **options):
        self._ends.append(threading.Event())
        made = tool(effect=effect, name="sample", **options)(function)
        return execution.start(made, {}, ToolContext(None), on_commit=on_commit, on_done=self._ends[-1].set)

    def run(self, *args, **options):
        return self.start(*args, **options).wait()

    def hang(self):
        self.hanging.release()
        self._released.wait()

    def finish(self):
        self._released.set()
        assert all(end.wait(20) for end in self._ends)


@pytest.fixture
def calls():
    calls = Calls()
    yield calls
    calls.finish()


@pytest.fixture(
    params=[
        pytest.param(True, id="inline", marks=pytest.mark.django_db),
        pytest.param(False, id="threaded", marks=pytest.mark.django_db(transaction=True)),
    ]
)
def either_db(request, db):
    assert connection.in_atomic_block == request.param


@pytest.fixture
def postgres_only():
    if connection.vendor != "postgresql":
        pytest.skip("needs STEWARD_TEST_DATABASE=postgres")


@pytest.fixture
def other_alias(transactional_db, tmp_path):
    """A second database with a table `notes`, under the one alias that Django lets any test open."""
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": tmp_path / "other.db"}
    connections.settings[NO_DB_ALIAS] = connections.configure_settings({"default": database})["default"]
    other = connections[NO_DB_ALIAS]
    other.cursor().execute("CREATE TABLE notes (text TEXT)")
    yield NO_DB_ALIAS
    other.close()
    del connections[NO_DB_ALIAS], connections.settings[NO_DB_ALIAS]
