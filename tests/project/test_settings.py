import json
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from project import environment
from tests.project.processes import STEWARD, run


def settings_in(directory, *names, **variables):
    code = f"import json, project.settings as s; print(json.dumps([getattr(s, name) for name in {names!r}]))"
    result = run(directory, "-c", code, program=[sys.executable], **variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_defaults_are_safe_and_the_secret_is_kept(tmp_path):
    debug, hosts, secret = settings_in(tmp_path, "DEBUG", "ALLOWED_HOSTS", "SECRET_KEY", STEWARD_HOME="")
    assert not debug
    assert "*" not in hosts
    stored = tmp_path / ".steward/secret_key"
    assert stored.read_text() == secret
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600


def test_statements_are_prepared_unless_a_pooler_cannot_keep_them(tmp_path):
    for query, threshold in ("", 1), ("?prepare_threshold=off", None):
        [databases] = settings_in(tmp_path, "DATABASES", DATABASE_URL=f"postgres://127.0.0.1:1/shop{query}")
        assert databases["default"]["OPTIONS"]["prepare_threshold"] == threshold


def test_starts_side_by_side_agree_on_one_secret(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        [secret] = set(pool.map(environment.stored_secret, [tmp_path / "key"] * 16))
    assert len(secret) >= 50
    assert [file.name for file in tmp_path.iterdir()] == ["key"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_env_file_is_read_as_editors_save_it_and_the_environment_wins(tmp_path, encoding):
    lines = ["SECRET_KEY=$not#expanded", "TIME_ZONE=Asia/Tokyo", 'STEWARD_SETTINGS={"READ_THREADS": 4}']
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode(encoding))
    variables = {"STEWARD_ENV_FILE": "", "TIME_ZONE": "Europe/Paris"}
    secret, zone, steward = settings_in(tmp_path, "SECRET_KEY", "TIME_ZONE", "STEWARD", **variables)
    assert (secret, zone, steward["READ_THREADS"]) == ("$not#expanded", "Europe/Paris", 4)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://user:hunter2@127.0.0.1/shop"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:port"),
        ("EMAIL_URL", "hunter2"),
        ("STEWARD_LEASE_SECONDS", "0"),
        ("STEWARD_HTTPS", "perhaps"),
        ("STEWARD_SETTINGS", "[]"),
        ("TIME_ZONE", "Mars/Olympus"),
    ],
)
def test_a_bad_variable_is_named_in_one_line_without_its_value(tmp_path, name, value):
    result = run(tmp_path, "steward", "serve", **{name: value})
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith(f"{name} must be")
    assert "hunter2" not in line


@pytest.mark.slow
def test_the_deployment_check_is_clean_behind_https(tmp_path):
    result = run(
        tmp_path, "manage", "check", "--deploy", "--tag", "security", program=STEWARD, STEWARD_HTTPS="1"
    )
    assert "no issues" in result.stdout, result.stderr


def test_the_tests_ignore_the_developers_configuration(tmp_path):
    (tmp_path / ".env").write_text("REDIS_URL=redis://127.0.0.1:1")
    code = (
        "import os, tests.settings as s; "
        "print(s.DATABASES['default']['ENGINE'], s.CELERY_BROKER_URL, os.environ.get('OPENAI_API_KEY'))"
    )
    variables = {"DATABASE_URL": "postgres://127.0.0.1:1/real", "OPENAI_API_KEY": "real"}
    variables |= {"STEWARD_ENV_FILE": "", "STEWARD_TEST_DATABASE": ""}
    result = run(tmp_path, "-c", code, program=[sys.executable], **variables)
    assert result.stdout.split() == ["django.db.backends.sqlite3", "memory://", "None"]
