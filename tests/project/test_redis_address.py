import sys

import pytest
from django.core import checks

from agents import redis_address
from agents.engine import celery_app
from tests.project.processes import run


@pytest.mark.parametrize(
    ("given", "client", "celery"),
    [
        ("redis://u:p%40ss@h:1/2", "redis://u:p%40ss@h:1/2", "redis://u:p%40ss@h:1/2"),
        ("rediss://h", "rediss://h?ssl_cert_reqs=required", "rediss://h?ssl_cert_reqs=required"),
        (
            "rediss://h?ssl_cert_reqs=CERT_NONE",
            "rediss://h?ssl_cert_reqs=none",
            "rediss://h?ssl_cert_reqs=none",
        ),
        ("unix:///r.sock?db=3", "unix:///r.sock?db=3", "redis+socket:///r.sock?virtual_host=3"),
        (
            "redis+socket:///r.sock?virtual_host=3",
            "unix:///r.sock?db=3",
            "redis+socket:///r.sock?virtual_host=3",
        ),
    ],
)
def test_each_library_gets_its_own_spelling(given, client, celery):
    assert (redis_address.for_client(given), redis_address.for_celery(given)) == (client, celery)


@pytest.mark.parametrize(
    "given",
    [
        "memory://",
        "redis://",
        "unix://",
        "rediss://h?ssl_cert_reqs=perhaps",
        "redis://h?ssl_ca_certs=/ca.pem",
    ],
)
def test_an_address_that_would_fail_later_is_refused(given):
    with pytest.raises(ValueError, match=r"^It "):
        redis_address.for_client(given)


@pytest.mark.parametrize(
    ("scheme", "remedy"), [("amqp", "CELERY_BROKER_URL"), ("sentinel", "name the primary")]
)
def test_a_web_server_does_not_start_on_another_broker_and_names_the_remedy(tmp_path, scheme, remedy):
    setting = f'{{"REDIS_URL": "{scheme}://:hunter2@127.0.0.1:1"}}'
    result = run(tmp_path, "-c", "import project.wsgi", program=[sys.executable], STEWARD_SETTINGS=setting)
    assert (result.returncode, "hunter2" in result.stderr) == (1, False)
    assert remedy in result.stderr.splitlines()[-1]


def test_a_hosts_broker_that_checks_no_certificate_is_a_warning(settings, monkeypatch):
    settings.STEWARD = {**settings.STEWARD, "REDIS_URL": "rediss://127.0.0.1:1"}
    for query, warned in ("", True), ("?ssl_cert_reqs=required", False):
        monkeypatch.setenv("CELERY_BROKER_URL", f"rediss://127.0.0.1:1{query}")
        assert celery_app().conf.broker_url.startswith("rediss")
        assert ("steward.W005" in [each.id for each in checks.run_checks(tags=["steward"])]) == warned
