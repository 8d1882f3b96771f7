"""The rules of tests/support/markers.py, tried on a small suite with programs that only bear the names."""

import subprocess
import sys

import pytest

from tests.support.isolation import clean_environment
from tests.support.site import ROOT

SUITE = """
import os, subprocess, pytest
from hypothesis import given, settings, strategies

@pytest.fixture
def browser(): ...

@pytest.fixture
def hidden():
    subprocess.run(["./initdb", "-D", "data"])

def test_unmarked_by_fixture(request):
    request.getfixturevalue("browser")

def test_unmarked_by_command(hidden): ...

def test_unmarked_by_shell():
    os.system("./redis-server --port 0")

@pytest.mark.needs_postgres
def test_marked(hidden): ...

@pytest.mark.slow
def test_slow(): ...

@settings(max_examples=8, derandomize=True)
@given(strategies.integers())
def test_property(number):
    print("an example")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    (tmp_path / "conftest.py").write_text(
        "def pytest_addoption(parser): parser.addoption('--all', action='store_true')"
    )
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = slow\n  needs_postgres")
    for name in ("initdb", "redis-server"):
        (tmp_path / name).write_text("#!/bin/sh\n")
        (tmp_path / name).chmod(0o755)
    env = clean_environment(PYTHONPATH=ROOT, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-rA", "-p", "tests.support.markers", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    return run


def test_a_plain_run_says_what_it_left_out_and_fails_tests_without_their_marker(run):
    said = run()
    assert "Left out: 2 tests (1 slow, 0 needs_redis, 1 needs_postgres, 0 needs_chromium)" in said
    assert "4 passed, 3 errors" in said
    for service in ("redis", "postgres", "chromium"):
        assert f"add @pytest.mark.needs_{service}." in said
    assert said.count("an example") == 2


@pytest.mark.slow
@pytest.mark.parametrize("arguments", ["--all", "test_suite.py", "-k test_"])
def test_otherwise_nothing_is_left_out(run, arguments):
    said = run(*arguments.split())
    assert "Left out" not in said
    assert "6 passed, 3 errors" in said
    assert said.count("an example") == 8
