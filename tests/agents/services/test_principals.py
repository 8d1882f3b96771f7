"""The site passes every check of rights, nobody passes none, and neither stands in for a person."""

import pytest
from django.contrib.auth.models import AnonymousUser

import agents
from agents.errors import Forbidden, NotFound
from agents.principals import SITE
from agents.services.access import Actor, visible_runs
from agents.services.configuration import save_agent
from agents.services.conversations.own import own_conversations
from agents.services.runs.control import cancel_run, get_run
from agents.testing import ScriptedModel, call, decide
from tests.support.agent_kit import make_agent

pytestmark = pytest.mark.django_db


@pytest.fixture
def waiting(sent):
    make_agent("mail")
    with ScriptedModel(call("mail", to="a")):
        return agents.run("helper", "Mail a", user=None)


def test_the_site_follows_and_cancels_its_run_but_cannot_approve_it(waiting, owner, sent):
    assert Actor(None) == Actor(SITE)
    assert [approval.approver for approval in waiting.approvals] == ["staff"]
    with pytest.raises(Forbidden):
        decide(waiting, None)
    with pytest.raises(NotFound):
        get_run(Actor(owner), waiting)
    assert list(own_conversations(Actor(SITE))) == [waiting.conversation]
    assert (cancel_run(Actor(SITE), waiting).status, sent) == ("cancelled", [])


def test_someone_who_is_not_signed_in_is_not_the_site(waiting):
    nobody = Actor(AnonymousUser())
    assert not nobody.owns(waiting)
    assert (list(visible_runs(nobody)), list(own_conversations(nobody))) == ([], [])
    with pytest.raises(Forbidden):
        save_agent(nobody, {"name": "mine"})
    with pytest.raises(Forbidden):
        agents.run("helper", "Hi", user=AnonymousUser())
