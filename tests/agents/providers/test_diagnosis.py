from agents.providers import Endpoint, check_connection, list_models
from tests.agents.providers.wire import endpoint
from tests.support.model_server import call, fail


def outcome(target):
    findings = check_connection(target)
    return [finding.ok for finding in findings], " ".join(finding.text for finding in findings)


def test_models_are_listed_by_the_names_that_a_preset_uses(server):
    server.models = ["models/b", "models/a"]
    assert list_models(endpoint(server, "gemini")) == ["a", "b"]
    server.models = []
    assert list_models(endpoint(server)) == []


def test_a_working_provider_lists_its_models_and_calls_a_tool(server):
    server.script(call("add", a=17, b=25))
    marks, text = outcome(endpoint(server, "openai", model=""))
    assert marks == [True, True]
    assert "test-model answered with a tool call" in text


def test_among_several_models_none_is_chosen_unasked(server):
    server.models = ["a", "b"]
    marks, text = outcome(endpoint(server, model=""))
    assert (marks, server.requests) == ([True, False], [])
    assert "Add a preset" in text


def test_a_server_without_a_list_can_still_pass(server):
    server.models = None
    server.script(call("add", a=17, b=25))
    assert outcome(endpoint(server))[0] == [True, True]


def test_a_model_that_does_not_call_tools_is_pointed_out(server):
    server.script("42", fail(400, "m does not support tools"))
    assert "did not call the tool" in outcome(endpoint(server))[1]
    assert "cannot use tools" in outcome(endpoint(server))[1]


def test_a_wrong_key_or_address_is_explained(server):
    server.key = "right"
    marks, text = outcome(endpoint(server, api_key="mistaken-key"))
    assert (marks, "API key" in text, "mistaken-key" in text) == ([False], True, False)
    assert "base URL" in outcome(endpoint(server, base_url=server.url + "/oops"))[1]


def test_the_demo_says_what_it_is():
    assert "not an AI model" in outcome(Endpoint("demo", ""))[1]
