import gc
import sys
import threading
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.cache import caches
from django.core.management.commands import flush
from django.urls import get_resolver

from tests.support.services import Postgres, Redis, ServiceMissing
from tests.support.site import PASSWORD, Site

pytest_plugins = [
    "tests.support.browser",
    "tests.support.markers",
    *(f"tests.support.{file.stem}" for file in sorted(Path(__file__).parent.glob("support/*_fixtures.py"))),
]


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="leave no test out, and fail if a service is missing")


def pytest_configure():
    # At Python's own pace, looking for garbage takes a tenth of the run.
    gc.set_threshold(50_000)


def pytest_collection_finish():
    # What is imported by now stays, and Hypothesis and pytest would search it again and again.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        report.sections += [(f"Logs of {site.url}", site.logs()[-20_000:]) for site in Site.open_sites]
    return report


@pytest.fixture(scope="session")
def missing_service(pytestconfig):
    """Call it with the reason: it skips the test, or fails it under `--all`."""

    def report(reason):
        if pytestconfig.getoption("--all"):
            pytest.fail(f"{reason}, and --all needs it.", pytrace=False)
        pytest.skip(reason)

    return report


def _running(service, missing_service):
    try:
        server = service()
    except ServiceMissing as error:
        missing_service(str(error))
    with server:
        yield server


@pytest.fixture(scope="session")
def redis_server(missing_service):
    yield from _running(Redis, missing_service)


@pytest.fixture(scope="session")
def postgres_server(missing_service):
    yield from _running(Postgres, missing_service)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(missing_service, pytestconfig):
    """Under STEWARD_TEST_DATABASE=postgres, start a server that no test restarts."""
    database = settings.DATABASES["default"]
    if "postgresql" not in database["ENGINE"]:
        yield
        return
    for server in _running(Postgres, missing_service):
        database["PORT"] = server.port
        # The run asked for this server, not the test that happens to be first.
        pytestconfig.pluginmanager.get_plugin("tests.support.markers").used.discard("needs_postgres")
        yield


@pytest.fixture(scope="session", autouse=True)
def _routes():
    """Django builds the routes once, on first use, so it would keep whatever that test had patched."""
    return get_resolver().url_patterns


@pytest.fixture(scope="session", autouse=True)
def _quick_flush():
    """After each transactional test `post_migrate` makes the same rows, and copying them is much quicker."""
    emit, made = flush.emit_post_migrate_signal, {}

    def refill(*arguments):
        ContentType.objects.clear_cache()
        for model, rows in made.items():
            model.objects.bulk_create(rows)
        if not made:
            emit(*arguments)
            made.update({model: list(model.objects.all()) for model in (ContentType, Permission)})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(flush, "emit_post_migrate_signal", refill)
        yield


@pytest.fixture(scope="session", autouse=True)
def _runs_end_before_a_flush():
    """A decision starts its run on a thread, whose writes would deadlock with emptying the tables."""
    handle, waited_for = flush.Command.handle, set()

    def patiently(command, **options):
        for thread in {each for each in threading.enumerate() if each.name == "steward-run"} - waited_for:
            thread.join(5)
            waited_for.add(thread)
        return handle(command, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(flush.Command, "handle", patiently)
        yield


@pytest.fixture(autouse=True)
def _empty_caches():
    for cache in caches.all():
        cache.clear()


@pytest.fixture(autouse=True)
def _no_sweeping_afterwards():
    """A request to `live_server` makes this process a worker, which would take the next tests' runs."""
    yield
    if keeper := sys.modules.get("agents.engine.worker.keeper"):
        keeper.keeper.service = None


def _user(name, **fields):
    @pytest.fixture(name=name)
    def user(db, django_user_model):
        return django_user_model.objects.create_user(name, f"{name}@example.com", PASSWORD, **fields)

    return user


# None but the superuser has a permission or a group.
owner = _user("owner")
teammate = _user("teammate")
outsider = _user("outsider")
staff = _user("staff", is_staff=True)
superuser = _user("superuser", is_staff=True, is_superuser=True)


@pytest.fixture
def boss(client, superuser):
    """A client that is logged in as the superuser."""
    client.force_login(superuser)
    return client
