"""What a plain run leaves out, and the check that a test which uses a service says so."""

import math
import re
import sys

import hypothesis
import pytest

# For each marker: the fixture that shares the service, and the words of a command that starts it.
SERVICES = {
    "needs_redis": ("redis_server", "redis-server"),
    "needs_postgres": ("postgres_server", "postgres|initdb|pg_ctl"),
    # Chromium is a child of Playwright's driver, so only the driver's start can be seen from here.
    "needs_chromium": ("browser", "run-driver|chromium|chromium-browser|google-chrome"),
}
LEFT_OUT = ["slow", *SERVICES]

# The markers of the services that the current test has used.
used = set()
_summary = pytest.StashKey[str]()


def _notice(event, arguments):
    if event in {"subprocess.Popen", "os.posix_spawn", "os.system"}:
        command = arguments[0 if event == "os.system" else 1]
        line = " ".join(map(str, command)) if isinstance(command, list | tuple) else str(command)
        for marker, (_, words) in SERVICES.items():
            if re.search(rf"(^|[\s'])([\w./-]*/)?({words})(\s|$)", line):
                used.add(marker)


def pytest_configure():
    sys.addaudithook(_notice)


@pytest.fixture(autouse=True)
def _shared_services(request):
    """An earlier test may have started the service. Only at the end does the list hold every fixture."""
    yield
    used.update(marker for marker, (fixture, _) in SERVICES.items() if fixture in request.fixturenames)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Fails the test's end, not the service's start, whose error a shared fixture would keep for others."""
    report = yield
    if call.when == "teardown":
        missing = [f"@pytest.mark.{marker}" for marker in sorted(used) if not item.get_closest_marker(marker)]
        used.clear()
        if missing and not report.failed:
            report.outcome, report.longrepr = "failed", f"It uses a service: add {' and '.join(missing)}."
    return report


def pytest_collection_modifyitems(config, items):
    if any(map(config.getoption, ["--all", "file_or_dir", "keyword", "markexpr"])):
        return
    marked = {marker: [item for item in items if item.get_closest_marker(marker)] for marker in LEFT_OUT}
    left_out = set().union(*marked.values())
    items[:] = [item for item in items if item not in left_out]
    for test in {getattr(item, "function", None) for item in items}:
        # A profile would not do, since each test's own `settings` win over it.
        if hypothesis.is_hypothesis_test(test):
            own = test._hypothesis_internal_use_settings
            test._hypothesis_internal_use_settings = hypothesis.settings(
                own, max_examples=math.ceil(own.max_examples / 4)
            )
    counts = ", ".join(f"{len(tests)} {marker}" for marker, tests in marked.items())
    # Under xdist the workers collect, and another process prints.
    config.stash[_summary] = getattr(config, "workeroutput", {})["left_out"] = (
        f"Left out: {len(left_out)} tests ({counts}), and most examples of property tests.\n"
        "Run them with --all, or choose them by path, -k or -m."
    )


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    if summary := getattr(node, "workeroutput", {}).get("left_out"):
        node.config.stash[_summary] = summary


def pytest_terminal_summary(terminalreporter, config):
    if _summary in config.stash:
        terminalreporter.write_line(config.stash[_summary], yellow=True)
