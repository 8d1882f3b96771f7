"""A shop's agent, `helper`, which anyone may ask and which has staff behind it."""

import pytest

from agents.engine import drive
from agents.models import Run
from agents.testing import ScriptedModel, call
from tests.agents.api.conftest import Api, grant, with_key
from tests.support.agent_kit import add_agent, add_tool, configure, make_agent, write_note  # noqa: F401


def visit(address="127.0.0.1", agent="helper"):
    reply = Api(REMOTE_ADDR=address).call("POST", "visitors/", {"agent": agent})
    assert reply.status_code == 201, reply.content
    token = reply.json()["token"]
    api = Api(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True, REMOTE_ADDR=address)
    api.token = token
    return api


def say(api, conversation, message, **fields):
    reply = api.call("POST", f"conversations/{conversation}/messages/", {"message": message, **fields})
    assert reply.status_code == 202, reply.content
    return reply.json()


def work():
    """What the workers would do, until nothing is due."""
    while (
        run := Run.objects.filter(status="queued", root=None)
        .exclude(standing="next")
        .order_by("created_at")
        .first()
    ):
        drive(run.pk)


def said(api, conversation):
    messages = api.read(f"conversations/{conversation}/messages/?limit=500")["results"]
    return [each["content"] for each in messages if each["role"] != "tool" and each["content"]]


def heard(request):
    return "\n".join(message["content"] for message in request.messages)


def offered(request):
    return {tool["function"]["name"] for tool in request.tools}


@pytest.fixture
def helper(db, add_tool):  # noqa: F811
    @add_tool(effect="write", approval="staff")
    def refund(order: str):
        write_note(order)
        return f"refunded {order}"

    return make_agent("calculate", "refund", "hand_over", audience="visitors")


@pytest.fixture
def model(helper):
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def api(owner, model):
    return with_key(owner)


@pytest.fixture
def guest(model):
    return visit()


@pytest.fixture
def manager(staff):
    staff.first_name, staff.last_name = "Front", "Desk"
    staff.save()
    return with_key(grant(staff, "decide_approval", "handle_handover"), "all")


@pytest.fixture
def waiting(api, model):
    """The owner's run, whose refund waits for staff."""
    model.script(call("refund", order="A-1"))
    return api.ask("Refund A-1")
