import pytest

from agents.models import Provider
from agents.transfer.document import BadFile
from tests.agents.transfer.test_round_trip import load

pytestmark = pytest.mark.django_db


def provider(address, **more):
    rest = "".join(f", {key}: {value}" for key, value in more.items())
    return f"providers: [{{name: local, kind: compatible, base_url: {address}{rest}}}]"


def test_an_address_comes_from_the_environment_and_a_new_one_gets_no_old_secret(monkeypatch):
    monkeypatch.setenv("MODELS", "http://127.0.0.1:8080/ ")
    load(provider("{env: MODELS, path: /v1}", api_key="sk-first"))
    assert Provider.objects.get().base_url == "http://127.0.0.1:8080/v1"
    assert load(provider("{env: MODELS, path: v1}")) == []
    monkeypatch.setenv("MODELS", "http://127.0.0.1:9090/v1")
    assert "Cleared the api_key" in load(provider("{env: MODELS}"))[-1]
    assert Provider.objects.get().base_url == "http://127.0.0.1:9090/v1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (provider("{env: NOT_THERE}"), "base_url.env: The environment variable NOT_THERE is not set"),
        (provider("{env: A_SECRET}"), "A_SECRET holds no http or https address"),
        (provider("{env: A_SECRET, pth: v1}"), "Expected an address, or"),
        ("agents: [{name: a, description: {env: A_SECRET}}]", "Expected text"),
    ],
)
def test_nothing_else_comes_from_there(monkeypatch, text, message):
    monkeypatch.setenv("A_SECRET", "sk-private")
    with pytest.raises(BadFile, match=message) as refusal:
        load(text)
    assert "sk-private" not in str(refusal.value)
