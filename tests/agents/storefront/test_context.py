"""What the model and the tools know of the page and of the person, and the tag that tells them."""

import html
import re
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core.exceptions import ValidationError
from django.template import Context, Template
from django.utils import timezone, translation

import agents
from agents.models import Agent, Conversation, Visitor
from agents.testing import call
from tests.agents.api.conftest import error_of
from tests.agents.storefront.conftest import heard, say, work
from tests.support.agent_kit import make_agent
from tools import ToolContext


def tag(arguments, **values):
    return Template("{% load steward %}{% steward_chat " + arguments + " %}").render(Context(values))


def frame_query(markup):
    return parse_qs(urlsplit(html.unescape(re.search('data-src="(.*?)"', markup)[1])).query)


def test_each_message_brings_the_values_of_its_own_page(guest, model, add_tool):
    seen = []

    @add_tool(effect="read", visitors=True)
    def look(context: ToolContext):
        seen.append(context.page)

    Agent.objects.update(allowed_tools=["look"], system_prompt="Sell {product} and {{ product }}.")
    first, second = (
        frame_query(tag('"helper" product=pk name=name', pk=pk, name='5" <b>'))["page"][0] for pk in (7, 8)
    )
    talk = guest.start("This one?", page=first)["conversation"]
    say(guest, talk, "And this?", page=second)
    say(guest, talk, "Thanks")
    model.script(*[call("look"), "Yes"] * 3)
    work()
    assert seen == [{"product": 7, "name": '5" <b>'}, {"product": 8, "name": '5" <b>'}, {}]
    assert [re.findall(r'"product": (\d)', heard(each)) for each in model.requests[::2]] == [["7"], ["8"], []]
    assert model.requests[0].messages[0]["content"] == "Sell {product} and {{ product }}."


def test_values_cannot_be_forged_or_taken_to_another_agent(guest):
    text, _, signature = agents.sign_page("helper", price=100).partition(":")
    forged = f"{agents.sign_page('helper', price=1).partition(':')[0]}:{signature}"
    for page in (forged, text, agents.sign_page("other", price=100)):
        assert error_of(guest.call("POST", "runs/", {"agent": "helper", "message": "Hi", "page": page})) == (
            400,
            "invalid_page",
        )


@pytest.mark.parametrize("value", [object(), "a" * 2000])
def test_a_value_that_cannot_travel_is_the_programmers_error(helper, value):
    with pytest.raises(ValueError, match="A page's values"):
        tag('"helper" product=value', value=value)


def test_an_agent_can_know_the_name_the_language_and_the_local_time(api, model, owner, manager, monkeypatch):
    owner.first_name = "Customer"
    owner.save()
    model.script("Hello", call("refund", order="A-1"), "Done")
    api.ask(timezone="Asia/Jakarta")
    assert heard(model.requests[0]) == "Hello"
    Agent.objects.update(knows_user=True)
    monkeypatch.setattr(timezone, "now", lambda: datetime(2030, 1, 1, 20, tzinfo=UTC))
    with translation.override("id"):
        run = api.ask(timezone="Asia/Jakarta")
    about = '"name": "Customer", "language": "id", "local_time": "Wednesday 2030-01-02 03:00 Asia/Jakarta"'
    monkeypatch.setattr(timezone, "now", lambda: datetime(2030, 1, 3, tzinfo=UTC))
    manager.call("POST", f"approvals/{run['approvals'][0]['id']}/approve/")
    work()
    assert [about in heard(each) for each in model.requests[1:]] == [
        True,
        True,
    ]  # a resumed run reads the same
    assert api.start(timezone="../etc/passwd")["status"] == "queued"


def test_a_visitors_bubble_is_the_same_for_everyone_and_viewing_creates_nothing(helper, client, owner, rf):
    make_agent(name="members")
    request = rf.get("/")
    request.user = owner
    assert tag('"helper" a=1') == tag('"helper" a=1', request=request) != ""
    assert (tag('"members"'), frame_query(tag('"members"', request=request))["user"]) == ("", [str(owner.pk)])
    for path in ("/", "/chat/bubble/helper/", "/chat/embed/helper.js"):
        reply = client.get(path)
        assert (reply.status_code, dict(reply.cookies), "members" in reply.text) == (200, {}, False)
    assert (Visitor.objects.count(), Conversation.objects.count()) == (0, 0)
    assert client.get("/chat/embed/members.js").status_code == 404


def test_only_the_listed_sites_may_frame_it(helper, client):
    helper.bubble_origins = ["https://blog.example"]
    helper.save()
    assert client.get("/chat/bubble/helper/")["Content-Security-Policy"].endswith(
        "frame-ancestors 'self' https://blog.example"
    )
    assert client.get("/")["Content-Security-Policy"].endswith("frame-ancestors 'none'")
    for origin in ("*", "blog.example", "https://a.example; script-src *", "https://a.example/shop"):
        helper.bubble_origins = [origin]
        with pytest.raises(ValidationError, match="not a site's address"):
            helper.full_clean()
