import logging
import subprocess
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

import agents
from agents.logs import RunIdFilter
from agents.models import Budget, Provider, Worker
from agents.testing import ScriptedModel, call
from tests.support import model_server
from tests.support.agent_kit import make_agent
from tests.support.isolation import clean_environment
from tests.support.site import MANAGE
from tools import secrets, tool
from tools.models import ToolGroup
from tools.models.http_sources import HttpSource


def steward(*arguments):
    """Whether it succeeded, and all that it said."""
    out = StringIO()
    try:
        call_command("steward", *arguments, stdout=out)
    except CommandError as error:
        return False, out.getvalue() + str(error)
    return True, out.getvalue()


@pytest.fixture
def no_code_agents(monkeypatch):
    monkeypatch.setattr("agents.definitions.registry._agents", {})


def test_the_doctor_passes_a_healthy_site(server, no_code_agents):
    make_agent("calculate")
    Worker.objects.create(name="one", kind="embedded", capacity=4)
    healthy, said = steward("doctor")
    assert healthy, said
    assert "0 of 4" in said
    server.script(model_server.call("add", a=17, b=25))
    assert "answered with a tool call" in steward("doctor", "--call-models")[1]


def test_the_doctor_names_each_problem(server, no_code_agents, add_agent, configure, closed_port):
    @tool(effect="read")
    def unregistered():
        """Held by the agent alone."""

    add_agent(name="coded", preset="gone_preset", tone="gone_tone", allowed_tools=[unregistered])(print)
    make_agent(name="coded")
    make_agent("gone_tool", tool_groups=["gone_group"], delegates=["gone_agent"])
    ToolGroup.objects.create(name="kit", tools=["gone_member"])
    Budget.objects.create(scope="agent", agent="gone_target", tokens=5)
    Provider.objects.create(name="locked", kind="demo", encrypted_key="another key's work")
    Provider.objects.filter(name="local").update(base_url=f"http://127.0.0.1:{closed_port}/v1")
    configure(KEEP_PAYLOADS_DAYS="30")
    healthy, said = steward("doctor")
    failures = "\n".join(line for line in said.splitlines() if line.startswith("failed"))
    assert not healthy
    for kind in ("preset", "tone", "tool", "group", "agent", "member", "target"):
        assert f"gone_{kind}" in failures
    assert all(part in failures for part in ("“locked”", "Preset main", "KEEP_PAYLOADS_DAYS"))
    assert "hides the admin's" in said
    assert "unregistered" not in said


def doctor_process(home, **variables):
    env = clean_environment(STEWARD_HOME=home, **variables)
    done = subprocess.run([*MANAGE, "steward", "doctor"], env=env, capture_output=True, text=True, timeout=90)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_doctor_works_while_the_database_and_redis_are_down(tmp_path, closed_port):
    address = f"user:hunter2@127.0.0.1:{closed_port}"
    said = doctor_process(tmp_path, DATABASE_URL=f"postgres://{address}/db", REDIS_URL=f"redis://{address}/0")
    assert all(line in said for line in ("failed   Database", "failed   Broker", "skipped  Workers"))
    assert "hunter2" not in said


@pytest.mark.needs_redis
def test_the_doctor_finds_missing_migrations_and_a_live_broker(tmp_path, redis_server):
    said = doctor_process(tmp_path, REDIS_URL=redis_server.create_database())
    assert all(line in said for line in ("failed   Migrations", "manage.py migrate", "ok       Broker"))


def test_after_rotation_the_old_key_can_be_dropped(db, configure):
    configure(ENCRYPTION_KEYS=["lost"])
    lost = Provider.objects.create(name="forgotten", encrypted_key=secrets.encrypt("x"))
    configure(ENCRYPTION_KEYS=["old"])
    provider = Provider.objects.create(name="kept", encrypted_key=secrets.encrypt("sk-1"))
    source = HttpSource.objects.create(name="api", second_secret=secrets.encrypt("two"))
    configure(ENCRYPTION_KEYS=["new", "old"])
    succeeded, said = steward("rotate-keys")
    assert not succeeded
    assert all(part in said for part in ("ENCRYPTION_KEYS: 2.", "“forgotten”", "no longer has"))

    configure(ENCRYPTION_KEYS=["new"])
    for row in (provider, source):
        row.refresh_from_db()
    assert [secrets.decrypt(token) for token in (provider.encrypted_key, source.second_secret)] == [
        "sk-1",
        "two",
    ]
    assert Provider.objects.get(pk=lost.pk).encrypted_key == lost.encrypted_key
    lost.delete()
    assert steward("rotate-keys")[0]


@pytest.mark.django_db(transaction=True)
def test_a_tools_own_log_lines_carry_the_run_id(owner, add_tool, caplog):
    logger = logging.getLogger("shop")

    @add_tool(effect="read")
    def look():
        logger.warning("inside")

    make_agent("look")
    caplog.handler.addFilter(marker := RunIdFilter())
    with ScriptedModel([call("look"), call("look")], "Done."):
        run = agents.run("helper", "Look.", user=owner)
    logger.warning("outside")
    caplog.handler.removeFilter(marker)
    assert [record.run_id for record in caplog.records if record.name == "shop"] == [*[str(run.pk)] * 2, "-"]


def test_the_doctor_only_warns_of_a_tool_whose_source_is_off(server, no_code_agents):
    HttpSource.objects.create(name="send", url="https://api.example/", active=False)
    make_agent("send")
    passed, said = steward("doctor")
    assert (passed, "helper names the tool 'send'" in said) == (True, True)
