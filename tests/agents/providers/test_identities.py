"""Kinds that sign in as the machine. The searches for credentials are replaced, as they leave loopback."""

import sys
import time
from types import SimpleNamespace

import azure.identity
import botocore.credentials
import botocore.session
import google.auth
import google.auth.credentials
import httpx2
import openai
import pytest
from azure.core.credentials import AccessToken

from agents.providers import identities, list_models
from tests.agents.providers.wire import answered, ask, endpoint, failure, made, set_sdk_variables
from tests.support.model_server import call, fail

TOKEN = "token-of-this-very-machine"
EXTRAS = {
    "azure_entra": ("azure.identity", "azure"),
    "bedrock_iam": ("botocore", "bedrock"),
    "vertex": ("google.auth", "vertex"),
}
every_kind = pytest.mark.parametrize("kind", EXTRAS)


@pytest.fixture(autouse=True)
def machine(monkeypatch, fresh_client, tmp_path):
    state = SimpleNamespace(asked=[], signed_in=True, lifetime=3600)

    def issue(scope):
        if not state.signed_in:
            raise RuntimeError("Nobody is signed in.")
        state.asked.append(scope)
        return TOKEN

    class Entra:
        def get_token(self, scope, **_):
            return AccessToken(issue(scope), int(time.time()) + state.lifetime)

    class Google(google.auth.credentials.Credentials):
        def refresh(self, request):
            self.token = issue("google")

    def aws(session):
        return botocore.credentials.Credentials("AKIDTEST", "secret", issue("aws"))

    monkeypatch.setattr(azure.identity, "DefaultAzureCredential", Entra)
    monkeypatch.setattr(google.auth, "default", lambda **_: (Google(), None))
    monkeypatch.setattr(botocore.session.Session, "get_credentials", aws)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
    return state


@every_kind
def test_the_machines_token_is_the_only_credential_sent(server, monkeypatch, kind):
    set_sdk_variables(monkeypatch, server)
    first = ask(server, call("now"), kind, api_key="ambient")
    assert made(first) == [("now", {})]
    assert ask(server, "Noon.", kind, answered(first.message)).message["content"] == "Noon."
    assert list_models(endpoint(server, kind)) == ["test-model"]
    assert server.paths == ["/v1/responses"] * 2
    for sent in (*server.headers, *server.listings):
        assert "ambient" not in str(sent)
        if kind == "bedrock_iam":
            assert sent["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKIDTEST/")
            assert sent["X-Amz-Security-Token"] == TOKEN
        else:
            assert sent["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    ("kind", "lifetime", "asked"),
    [
        ("azure_entra", 3600, ["https://ai.azure.com/.default"]),
        ("azure_entra", 0, ["https://ai.azure.com/.default"] * 2),
        ("vertex", 3600, ["google"]),
    ],
)
def test_a_token_is_used_until_it_expires(server, machine, kind, lifetime, asked):
    machine.lifetime = lifetime
    ask(server, "One", kind)
    ask(server, "Two", kind)
    assert machine.asked == asked


@every_kind
def test_the_token_does_not_go_on_to_another_provider_at_the_same_address(server, kind):
    ask(server, "One", kind)
    ask(server, "Two", "openai")
    assert TOKEN not in str(server.headers[1])


@every_kind
def test_a_token_that_the_server_quotes_is_not_shown(server, kind):
    error = failure(server, fail(403, f"Not permitted: {TOKEN}"), kind)
    assert (error.code, "Not permitted: [key]" in error.detail) == ("provider_auth", True)


@every_kind
def test_without_credentials_nothing_is_sent_until_there_are_some(server, machine, kind):
    machine.signed_in = False
    error = failure(server, "Hi", kind)
    assert (error.code, error.billable, server.requests) == ("provider_auth", False, [])
    machine.signed_in = True
    assert ask(server, "Hi", kind).message["content"] == "Hi"


@every_kind
def test_a_missing_library_names_its_extra(server, monkeypatch, kind):
    module, extra = EXTRAS[kind]
    monkeypatch.setitem(sys.modules, module, None)
    error = failure(server, "Hi", kind)
    assert (error.code, f'"django-steward[{extra}]"' in error.detail) == ("provider_auth", True)


@pytest.mark.parametrize(
    ("host", "scope"),
    [
        ("bedrock-runtime.us-east-1.amazonaws.com", "/us-east-1/bedrock/"),
        ("bedrock-mantle.us-gov-west-1.api.aws", "/us-gov-west-1/bedrock-mantle/"),
        ("gateway.test", "/eu-west-1/bedrock-mantle/"),
    ],
)
def test_bedrock_is_signed_for_the_region_in_its_address(host, scope):
    echo = httpx2.MockTransport(lambda request: httpx2.Response(200, text=request.headers["Authorization"]))
    access = identities.aws(f"https://{host}/openai/v1")
    with openai.OpenAI(http_client=httpx2.Client(transport=echo), **access) as client:
        assert scope in client.get("models", cast_to=str)
