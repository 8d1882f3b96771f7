"""What the architecture page says about adding a feature and a kind of step is enough."""

import importlib
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.http import HttpResponse
from django.urls import path, resolve

import agents
from agents import feature as seam
from agents import models, urls
from agents.features.webhooks.models import Webhook
from agents.models.step_kind import StepKind
from agents.reports.notices import Notice
from agents.services.access import Actor
from agents.services.runs.control import cancel_run
from agents.services.runs.events import follow
from agents.services.site.doctor import Finding
from agents.testing import ScriptedModel, call, finish
from tests.support.agent_kit import add_tool, make_agent, results  # noqa: F401
from tests.test_docs import examples

pytestmark = pytest.mark.django_db

PAGE = Path(__file__).parents[3] / "docs/architecture.md"
urlpatterns = [path("sample/", lambda request: HttpResponse("Sample"), name="sample")]


@pytest.fixture
def sample():
    seam.features().append(
        seam.Feature(
            routes=__name__,
            notices=lambda request: [Notice("warning", f"A sample for {request.user}.")],
            checks={"Samples": lambda: [Finding("failed", "None is left.", "Order more.")]},
            origins=["sampler"],
        )
    )
    yield
    seam.features().pop()


def test_a_feature_brings_its_routes_notices_checks_and_origins(sample, boss, capsys):
    assert "A sample for superuser." in boss.get("/admin/steward/").text
    assert 'value="sampler"' in boss.get("/admin/steward/run/").text
    with pytest.raises(CommandError):
        call_command("steward", "doctor")
    assert "Samples: None is left." in capsys.readouterr().out
    fresh = importlib.util.module_from_spec(urls.__spec__)
    urls.__spec__.loader.exec_module(fresh)
    assert resolve("/sample/", fresh).url_name == "sample"


def test_the_page_quotes_the_webhooks_as_they_are():
    source = "".join(file.read_text() for file in PAGE.parents[1].glob("agents/features/webhooks/*.py"))
    assert examples(PAGE)[0] in source


def test_a_features_models_can_still_be_imported_from_the_core():
    assert models.Webhook is Webhook
    assert not hasattr(models, "Webhooks")


@pytest.fixture
def example(monkeypatch, add_tool):  # noqa: F811
    monkeypatch.setattr(StepKind, "known", dict(StepKind.known))
    [code] = [block for block in examples(PAGE) if "CallStep" in block]
    exec(code, names := {"engine": agents.engine, "Step": models.Step})

    @add_tool(effect="read")
    def ask_staff(question: str):
        raise AssertionError("The kind takes the step.")

    make_agent("ask_staff", "calculate", show_details=True)
    return names


def test_a_new_kind_of_step_waits_and_is_resumed_with_a_value(example, owner, boss):
    turn = [call("ask_staff", question="In stock?"), call("calculate", operation="add", a=1, b=2)]
    with ScriptedModel(turn, "Three are left.") as model:
        run = agents.run("helper", "Any left?", user=owner)
        assert run.status == "waiting"
        step = run.steps.get(kind="question")
        assert [example["reply"](step, text) for text in ("Yes", "No")] == [True, False]
        assert finish(run).answer == "Three are left."
    assert [each["result"] for each in results(model.requests[1])] == ["Yes", 3]
    told = [(event.type, event.data.get("tool")) for event in follow(Actor(owner), run) if event]
    assert told[:2] == [("tool_call", "ask_staff"), ("tool_result", "ask_staff")]
    assert "Question to staff" in boss.get(f"/admin/steward/run/{run.pk}/change/").text
    assert "In stock?" in boss.get(f"/admin/steward/run/{run.pk}/steps/{step.position}/").text


def test_a_run_that_waits_in_a_new_kind_can_be_cancelled_and_the_conversation_goes_on(example, owner):
    with ScriptedModel(call("ask_staff", question="In stock?"), "Hello.") as model:
        run = cancel_run(Actor(owner), agents.run("helper", "Any left?", user=owner))
        assert not example["reply"](run.steps.get(kind="question"), "Too late")
        assert agents.run("helper", "Hi", user=owner, conversation=run.conversation).answer == "Hello."
    assert results(model.requests[1])[0]["status"] == "error"
