"""Agents search, and their citations reach those who may read them."""

import io
import json

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command

import agents
from agents.features.evals.from_run import suggest_case
from agents.features.knowledge import adding
from agents.models import Run
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.runs.describing import describe_run
from tests.agents.api.conftest import logged_in
from tests.agents.features.evals.kit import add_case, run_suite
from tests.agents.features.knowledge.kit import DELIVERY, RETURNS, index, make_base, write
from tests.agents.interop.clients import Mcp, complete, key_of, openai_client
from tests.support.agent_kit import make_agent, notes, results
from tests.support.model_server import call

pytestmark = pytest.mark.postgres

CITED = {
    "number": 1,
    "document": "returns",
    "title": "Returns",
    "url": "https://shop.example/returns",
    "text": RETURNS,
}
CITED |= {"headings": "", "page": None}


@pytest.fixture
def helper(policies, server, sent):
    return make_agent("note", knowledge=["policies"])


def search(query="return"):
    return call("search_knowledge", query=query)


def cited(user, run):
    return [(each["number"], each["title"]) for each in describe_run(Actor(user), run)["citations"]]


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


def test_only_a_passage_that_was_retrieved_is_cited(helper, server, owner):
    server.script(search(), "Within 30 days [1], or never [2]. `a[1]`")

    run = agents.run("helper", "Can I return it?", user=owner)

    [result] = results(server.requests[1])
    assert [(each["number"], each["text"]) for each in result["result"]["passages"]] == [(1, RETURNS)]
    api = logged_in(owner)
    assert api.read(f"runs/{run.pk}/")["citations"] == [CITED]
    assert api.read("runs/")["results"][0]["citations"] == [CITED]


def test_numbers_hold_through_a_conversation_and_mean_nothing_in_another(helper, server, owner):
    server.script("Perhaps [1].", search(), "Yes [1].", search("parcel return"), "Both [1, 2].", "Yes [1].")
    api = logged_in(owner)
    conversation = api.call("POST", "conversations/", {"agent": "helper"}).json()["id"]

    runs = [agents.run("helper", "Hi", user=owner, conversation=conversation) for _ in range(3)]
    runs.append(agents.run("helper", "Hi", user=owner))

    both = [(1, "Returns"), (2, "Delivery")]
    assert [cited(owner, run) for run in runs] == [[], both[:1], both, []]
    messages = api.read(f"conversations/{conversation}/messages/")["results"]
    assert {
        each["content"]: len(each["citations"])
        for each in messages
        if "[1" in each["content"] and each["role"] == "assistant"
    } == {"Perhaps [1].": 0, "Yes [1].": 1, "Both [1, 2].": 2}


def test_a_citation_shows_what_was_read_for_as_long_as_one_may_read_it(helper, policies, server, owner):
    server.script(search(), "Yes [1].")
    run = agents.run("helper", "Hi", user=owner)
    write(policies, "returns", "No returns.")
    index()
    assert describe_run(Actor(owner), run)["citations"] == [CITED]

    policies.audience = "staff"
    policies.save()
    assert cited(owner, run) == []
    policies.audience = "users"
    policies.save()
    adding.delete(Actor(SITE), policies.documents.get(key="returns"))
    assert cited(owner, run) == []


def test_the_agent_is_told_when_nothing_matches(helper, server, owner):
    server.script(search("bicycle"), "I do not know.")
    agents.run("helper", "Hi", user=owner)

    [told] = results(server.requests[1])
    assert told["result"]["passages"] == []
    assert "No passage matches" in told["result"]["advice"]


def test_a_base_outside_ones_audience_is_neither_named_nor_searched(helper, server, owner, teammate):
    inner = make_base("margins", description="Our margins", audience="groups")
    inner.groups.add(buyers := Group.objects.create(name="buyers"))
    teammate.groups.add(buyers)
    write(inner, "margin", "Each return costs us 9 euros.")
    index()
    helper.knowledge = ["policies", "margins"]
    helper.save()

    for user, may in [(owner, False), (teammate, True)]:
        server.script(search(), "Done.")
        agents.run("helper", "Hi", user=user)
        sent = json.dumps(server.requests[-1])
        assert ("Our margins" in sent, "9 euros" in sent, RETURNS in sent) == (may, may, True)


def test_an_agent_without_knowledge_cannot_search(policies, server, owner):
    make_agent(all_tools=True)
    server.script(search(), "Sorry.")
    agents.run("helper", "Hi", user=owner)

    assert "search_knowledge" not in offered(server.requests[0])
    assert results(server.requests[1])[0]["status"] == "error"


def test_searching_first_gives_a_small_model_passages_and_no_tool(helper, server, owner):
    helper.search_first = True
    helper.save()
    server.script("Tomorrow [1].", "Hello.")

    run = agents.run("helper", "When do parcels leave?", user=owner)
    agents.run("helper", "Bicycles?", user=owner)

    first, second = (request["messages"][-1]["content"] for request in server.requests)
    assert first.startswith("When do parcels leave?")
    assert f"[1] Delivery\n{DELIVERY}" in first
    assert "No passage matches" in second
    assert (offered(server.requests[0]), cited(owner, run)) == (["note"], [(1, "Delivery")])


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(("untrusted", "status"), [(False, "succeeded"), (True, "waiting")])
def test_an_outsiders_passage_makes_a_change_wait(helper, policies, server, owner, first, untrusted, status):
    write(policies, "returns", RETURNS, untrusted=untrusted)
    helper.search_first = first
    helper.save()
    server.script(*[search()] * (not first), call("note", text="hacked"), "Done.")

    run = agents.run("helper", "return", user=owner)

    assert (run.status, notes()) == (status, [] if untrusted else ["hacked"])


def test_a_code_agent_searches(policies, server, add_agent, owner):
    @add_agent(knowledge=["policies"])
    def clerk(self, input, context):
        [passage] = context.call_tool("search_knowledge", {"query": input.message})["result"]["passages"]
        return agents.Output(f"{passage['text']} [{passage['number']}]")

    assert cited(owner, agents.run("clerk", "parcels", user=owner)) == [(1, "Delivery")]


def test_a_delegates_citation_holds_in_the_answer_above_it(helper, server, owner):
    make_agent(name="front", delegates=["helper"])
    server.script(call("ask_helper", message="Returns?"), search(), "Yes [1].", "She says yes [1].")
    assert cited(owner, agents.run("front", "Hi", user=owner)) == [(1, "Returns")]


def test_renaming_a_base_takes_its_agents_along(helper, policies, server, owner):
    policies.name = "rules"
    policies.save()
    server.script(search(), "Yes [1].")
    assert cited(owner, agents.run("helper", "Hi", user=owner)) == [(1, "Returns")]


def test_the_openai_endpoint_and_mcp_carry_citations(live_server, helper, server, owner):
    server.script(*[search(), "Yes [1]."] * 3)
    with openai_client(live_server.url, key_of(owner)) as sdk:
        assert complete(sdk).steward["citations"] == [CITED]
        assert list(complete(sdk, stream=True))[-1].steward["citations"] == [CITED]

    result = Mcp(f"{live_server.url}/mcp/", key_of(owner)).call("ask_helper", message="Hi")
    assert result.structured_content["citations"] == [CITED]
    assert result.content[0].text == "Yes [1].\n\n[1] Returns, https://shop.example/returns"


def test_a_test_case_can_expect_a_citation(helper, server, superuser):
    add_case(cites=["returns", "Delivery"])
    server.script(search(), "Yes [1].")

    [result] = run_suite(superuser)

    assert [(check["passed"], check["detail"]) for check in result.checks] == [
        (True, ""),
        (False, "cited returns"),
    ]
    assert suggest_case(Actor(superuser), Run.objects.get().pk).values["cites"] == ["returns"]


def test_the_terminal_lists_the_sources(helper, server, superuser):
    server.script(search(), "Yes [1].")
    out = io.StringIO()
    call_command("steward", "ask", "helper", "Hi", stdout=out, stderr=out)
    assert "[1] Returns, https://shop.example/returns" in out.getvalue()
    assert Run.objects.get().status == "succeeded"
