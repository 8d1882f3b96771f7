"""Workers of two releases share one database during a deploy."""

import copy
from dataclasses import dataclass, field

import pytest
from django.utils import timezone

import agents
from agents.definitions.spec import AgentSpec
from agents.models import Run, Snapshot, Step
from agents.services.access import Actor
from agents.services.runs.control import cancel_run
from agents.testing import ScriptedModel, finish
from tests.support.agent_kit import make_agent

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

# A worker of the first release needs each of these keys, and fails a run that has another.
AGENT_KEYS = """name description label emoji system_prompt preset tone use_master_prompt allowed_tools
    all_tools tool_groups delegates max_turns output_schema audience groups starters guard_untrusted
    show_details keep_payloads version in_code module action direct_tool"""
PRESET_KEYS = """key model id provider_id provider_name kind parameters max_output_tokens context_window
    vision stream fallback_key input_price cached_input_price output_price active"""


def with_snapshot(run, change):
    content = copy.deepcopy(run.config.content)
    change(content)
    (snapshot := Snapshot.of(content)).store()
    Run.objects.filter(pk=run.pk).update(config=snapshot, run_after=timezone.now())


def test_the_first_release_can_read_a_run_that_uses_nothing_new(owner):
    make_agent()
    with ScriptedModel():
        content = agents.start("helper", "Hi", user=owner).config.content
    assert list(content) == ["agent", "presets", "tones", "master_prompt", "tool_groups"]
    assert list(content["agent"]) == AGENT_KEYS.split()
    assert list(content["presets"]["scripted"]) == PRESET_KEYS.split()


def test_a_new_field_is_stored_only_when_it_is_used():
    @dataclass(frozen=True)
    class Later(AgentSpec):
        manuals: tuple = ()
        voice: bool = False
        limits: dict = field(default_factory=dict)

    assert Later("a", manuals=[]).as_data() == AgentSpec("a").as_data()
    used = Later("a", manuals=["faq"], voice=True).as_data()
    assert AgentSpec.unknown_fields(used) == {"manuals", "voice"}
    assert Later.from_data(used) == Later("a", manuals=["faq"], voice=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content.update(manuals={}),
        lambda content: content["agent"].update(voice=True),
        lambda content: content["presets"]["scripted"].update(tier="flex"),
        lambda content: content["presets"]["scripted"].update(kind="next_years"),
    ],
)
def test_a_run_from_a_later_release_is_handed_back_unharmed(change, owner, caplog):
    make_agent()
    with ScriptedModel("Hello.") as model:
        run = agents.start("helper", "Hi", user=owner)
        readable = run.config
        with_snapshot(run, change)
        for _ in range(4):  # more often than a run may crash
            Run.objects.update(run_after=timezone.now())
            started = timezone.now()
            run = finish(run)
            assert (run.status, run.crashes, run.lease, run.run_after > started) == ("queued", 0, None, True)
        assert (model.requests, run.steps.count()) == ([], 0)
        assert "left to a newer worker" in caplog.text

        Run.objects.update(config=readable, run_after=timezone.now())  # as a worker that knows it sees it
        assert finish(run).answer == "Hello."


def test_a_step_from_a_later_release_is_handed_back_shown_and_cancelled(owner, boss):
    make_agent()
    with ScriptedModel():
        run = agents.start("helper", "Hi", user=owner)
        with_snapshot(run, lambda content: content["agent"].update(voice=True))
        Step.objects.create(run=run, position=0, kind="next_year", key="recall", exchange=0)
        assert finish(run).status == "queued"
    assert "recall" in boss.get(f"/admin/steward/run/{run.pk}/change/").text
    assert boss.get(f"/admin/steward/run/{run.pk}/steps/0/").status_code == 200
    assert cancel_run(Actor(owner), run).status == run.steps.get().status == "cancelled"
