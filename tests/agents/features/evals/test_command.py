import time
from io import StringIO
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.features.evals import command as subcommand
from agents.features.evals.models import EvalCase
from agents.models import Preset, Run
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tests.agents.features.evals.kit import add_case
from tests.support.agent_kit import make_agent
from tests.support.model_server import fail, hold

EXAMPLES = Path(__file__).parents[4] / "examples"


def evaluate(*arguments):
    out = StringIO()
    try:
        call_command("steward", "eval", *map(str, arguments), stdout=out, stderr=StringIO())
    except CommandError as error:
        return error.returncode, f"{out.getvalue()}{error}"
    return 0, out.getvalue()


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_eval_needs_no_worker_and_reports_to_ci_whatever_the_text(server, superuser, owner, tmp_path):
    make_agent()
    add_case('a <b> & "c"\x1b', contains=["yes"])
    server.script("yes", "no ]]> \x1b[2J \ufffe 🙂", fail(401))
    status, text = evaluate(
        "--repeat", 3, "--parallel", 1, "--user", "owner", "--junit", tmp_path / "ci/r.xml"
    )
    assert (status, "\x1b" in text, "passed 1 of 3 (33%)" in text) == (1, False, True)
    [suite] = ElementTree.parse(tmp_path / "ci/r.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert suite.find("testcase/failure").get("message") == "Contains “yes”"
    assert suite.findall("testcase")[1].findtext("system-out").endswith("🙂")
    assert set(Run.objects.values_list("user", flat=True)) == {owner.pk}

    Preset.objects.create(key="other", provider=Preset.objects.get().provider, model="other-model")
    server.respond = lambda body: "yes" if body["model"] == "other-model" else "no"
    status, text = evaluate("helper", "--preset", "other", "--against-preset", "main", "--repeat", 8)
    assert status == 0
    assert "8 of 8 (100%) 0 of 8 (0%) better" in " ".join(text.split())
    assert Run.objects.count() == 3 + 16
    assert [evaluate("--min-pass-rate", rate)[0] for rate in (0, 1)] == [0, 1]


@pytest.mark.django_db(transaction=True)
def test_waiting_for_the_model_takes_few_queries(server, monkeypatch):
    make_agent()
    add_case(no_tool=True)
    held, counts = hold(), []
    server.script(held)

    def sleep(seconds):
        assert held.reached.wait(30)
        counts.append(len(queries))
        if len(counts) > 30:
            held.release()
            time.sleep(seconds)

    monkeypatch.setattr(subcommand, "time", SimpleNamespace(sleep=sleep))
    with CaptureQueriesContext(connection) as queries:
        assert evaluate()[0] == 0
    assert counts[30] - counts[0] < 3 * 30


def test_what_cannot_run_exits_with_2_before_anything_is_paid_for(server, tmp_path):
    assert evaluate()[0] == 2
    make_agent()
    make_agent(name="untested")
    add_case(no_tool=True)
    for arguments, complaint in [
        (["nobody"], "no agent named"),
        (["helper", "untested"], "no active test cases"),
        (["--draft"], "no draft"),
        (["--against-version", 9], "no version 9"),
        (["--preset", "gone"], "no preset"),
        (["helper", "--case", "gone"], "no case named"),
        (["--repeat", 0], "repeat"),
        (["--user", "ghost"], "no user"),
        (["--junit", tmp_path], "Cannot write"),
    ]:
        status, text = evaluate(*arguments)
        assert (status, complaint in text) == (2, True), text
    assert not Run.objects.exists()


def test_the_example_suites_load_and_come_back_from_an_export(db):
    call_command("shop_demo", stdout=StringIO())
    import_configuration((EXAMPLES / "calculator-tests.yaml").read_bytes())
    cases, exported = [case.as_data() for case in EvalCase.objects.all()], export_configuration()
    assert set(EvalCase.objects.values_list("agent", flat=True)) == {
        "calculator",
        "shop_analyst",
        "shop_assistant",
    }
    EvalCase.objects.all().delete()
    import_configuration(exported.encode())
    assert [case.as_data() for case in EvalCase.objects.all()] == cases
