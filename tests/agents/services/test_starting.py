import pytest
from django.contrib.auth.models import AnonymousUser, Group

import agents
from agents.errors import Conflict, NotFound, StewardError, Throttled
from agents.models import Agent, Run
from agents.services.access import Actor, usable_agents
from agents.services.conversations import own
from agents.services.runs import control, describing
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, decide, finish
from tests.support.agent_kit import make_agent

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ({"agent": "nobody"}, "agent_not_found"),
        ({"agent": "no\x00body"}, "agent_not_found"),
        ({"message": " \n"}, "empty_message"),
        ({"message": "x" * 200_001}, "message_too_long"),
        ({"data": nested(65)}, "invalid_data"),
        ({"data": object()}, "invalid_data"),
        ({"conversation": "not-an-id"}, "not_found"),
        ({"user": AnonymousUser()}, "user_inactive"),
    ],
)
def test_bad_input_is_refused_clearly_and_stores_nothing(owner, given, code):
    make_agent()
    with pytest.raises(StewardError) as refusal:
        agents.start(**{"agent": "helper", "message": "Hi", "user": owner, **given})
    assert (refusal.value.code, Run.objects.count()) == (code, 0)


def test_input_at_the_limits_is_accepted_and_the_user_must_be_named(owner):
    make_agent()
    assert agents.start("helper", "x" * 200_000, user=owner, data=nested(64)).status == "queued"
    with pytest.raises(TypeError, match="user"):
        agents.start("helper", "Hi")


def test_audiences(owner, teammate, staff, superuser):
    make_agent(name="zz_users")
    make_agent(name="zz_staff", audience="staff")
    make_agent(name="zz_off", active=False)
    make_agent(name="zz_team", audience="groups").groups.add(team := Group.objects.create(name="team"))
    teammate.groups.add(team)
    seen = [
        [agent.name[3:] for agent in usable_agents(Actor(user)) if agent.name.startswith("zz_")]
        for user in (owner, teammate, staff, superuser)
    ]
    assert seen == [["users"], ["team", "users"], ["staff", "users"], ["staff", "team", "users"]]
    with pytest.raises(NotFound):
        agents.start("zz_staff", "Hi", user=owner)


def test_a_conversation_takes_one_run_at_a_time_and_only_from_its_owner(owner, superuser):
    make_agent()
    run = agents.start("helper", "Hi", user=owner)
    with pytest.raises(Conflict):
        agents.start("helper", "Again", user=owner, conversation=run.conversation)
    for other in (superuser, None):
        with pytest.raises(NotFound):
            agents.start("helper", "Again", user=other, conversation=run.conversation)
    assert run.conversation.messages.count() == 1


def test_editing_a_message_drops_what_followed_it(owner):
    make_agent()
    with ScriptedModel("A", "B", "C") as model:
        conversation = agents.run("helper", "One", user=owner).conversation
        second = agents.run("helper", "Two", user=owner, conversation=conversation).messages.get(role="user")
        request = RunRequest(agent="helper", message="2", conversation=conversation, replace=second.pk)
        finish(create_run(Actor(owner), request))
    assert [message["content"] for message in model.requests[2].messages] == ["One", "A", "2"]


def test_a_user_is_throttled_alone(owner, teammate, configure):
    configure(MAX_RUNS_PER_MINUTE=2)
    make_agent()
    for user in (owner, owner, teammate):
        agents.start("helper", "Hi", user=user)
    with pytest.raises(Throttled) as refusal:
        agents.start("helper", "Hi", user=owner)
    assert 50 < refusal.value.retry_after <= 61


def test_deleting_a_conversation_cancels_its_run(owner):
    make_agent()
    run = agents.start("helper", "Hi", user=owner)
    own.delete_conversation(Actor(owner), run.conversation_id)
    assert control.get_run(Actor(owner), run).status == "cancelled"


def test_sensitive_parameters_are_masked_in_the_log_but_not_for_the_approver(server, superuser, add_tool):
    @add_tool(effect="external", sensitive=["card"])
    def charge(card: str, amount: int):
        return "charged"

    make_agent("charge")
    actor = Actor(superuser)
    with ScriptedModel(
        call("charge", card="4111-1111", amount=5), call("charge", '{"card": "4111-'), "Done."
    ):
        run = agents.run("helper", "Pay", user=superuser)
        assert describing.describe_run(actor, run)["approvals"][0]["arguments"]["card"] == "4111-1111"
        run = decide(run, superuser)
    Agent.objects.all().delete()
    steps = describing.steps_of(run)
    shown = [describing.describe_step(actor, step, steps) for step in steps]
    shown.append(describing.describe_approval(actor, run.all_approvals.get()))
    assert "4111" not in str(shown)
    assert shown[1]["arguments"]["amount"] == 5
