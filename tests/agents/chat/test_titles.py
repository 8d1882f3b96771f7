import pytest

from agents.engine.worker.runner import drive
from agents.models import Conversation, Preset, Run
from agents.services.access import Actor
from agents.services.conversations.own import rename_conversation
from agents.services.runs.starting import RunRequest, create_run
from tests.support.agent_kit import make_agent
from tests.support.model_server import fail

pytestmark = pytest.mark.postgres


@pytest.fixture
def ask(owner, server, django_capture_on_commit_callbacks):
    """Answers a message, and returns the run that was then started for the title, if any."""
    make_agent("calculate")

    def ask(message="Where is   my parcel?", *, turn="On its way.", via="chat", meanwhile=lambda: None):
        request = RunRequest(
            agent="helper", message=message, via=via, conversation=Conversation.objects.first()
        )
        run = create_run(Actor(owner), request)
        meanwhile()
        server.script(turn)
        with django_capture_on_commit_callbacks() as after_commit:
            drive(run.pk)
        for callback in after_commit:  # not those that these add, which would hand the run to another thread
            callback()
        return Run.objects.filter(via="title", status="queued").first()

    return ask


@pytest.fixture
def answer(server):
    def answer(run, turn):
        server.script(turn)
        drive(run.pk)
        return Conversation.objects.get().title

    return answer


def rename():
    conversation = Conversation.objects.get()
    rename_conversation(Actor(conversation.user), conversation, "Mine")


def test_the_first_answer_gets_one_logged_title(ask, answer, owner):
    run = ask(turn="On its way. " * 500)
    assert answer(run, '**Title: "Parcel whereabouts."**\nI hope that helps.') == "Parcel whereabouts"
    step = run.steps.get()
    assert (run.user, step.agent, step.module, step.action) == (owner, "helper", "chat", "title")
    assert len(run.message) < 700
    assert Conversation.objects.get().messages.count() == 2
    assert ask("And the other?") is None


def test_a_title_is_asked_of_its_own_preset_without_tools(ask, answer, configure, server):
    Preset.objects.create(key="small", provider=Preset.objects.get().provider, model="small-model")
    configure(TITLE_PRESET="small")
    answer(ask(), "Parcel")
    assert server.requests[-1]["model"] == "small-model"
    assert "tools" not in server.requests[-1]


def test_a_failed_first_message_leaves_the_title_to_the_next(ask, answer):
    assert ask(turn=fail(401)) is None
    assert answer(ask("Hello?"), "Greeting") == "Greeting"


@pytest.mark.parametrize("turn", [fail(401), '""'])
def test_a_failure_keeps_the_provisional_title(ask, answer, turn):
    assert answer(ask(), turn) == "Where is my parcel?"


def test_a_name_given_during_the_answer_is_kept(ask):
    assert ask(meanwhile=rename) is None


def test_a_name_given_while_the_title_is_written_is_kept(ask, answer):
    run = ask()
    rename()
    assert answer(run, "Parcel") == "Mine"


def test_integrations_pay_for_no_title(ask):
    assert ask(via="api") is None


@pytest.mark.parametrize("setting", [{"AUTOMATIC_TITLES": False}, {"TITLE_PRESET": "missing"}])
def test_settings_can_leave_it_out(ask, configure, setting):
    configure(**setting)
    assert ask() is None


def test_the_demo_provider_writes_no_title(ask):
    provider = Preset.objects.get().provider
    provider.kind = "demo"
    provider.save()
    assert ask() is None
    assert Run.objects.get().status == "succeeded"
