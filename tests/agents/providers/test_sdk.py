"""The openai SDK carries the calls, and adds nothing of its own."""

import subprocess
import sys
from decimal import Decimal

import pytest

from agents.providers import KINDS, Request, build_body, complete, list_models
from tests.agents.providers.wire import (
    NETWORK_KINDS,
    QUESTION,
    ask,
    endpoint,
    failure,
    set_sdk_variables,
    tool,
)
from tests.support.model_server import fail, hold, raw

FIRST_USE = """
import sys, django
from concurrent.futures import ThreadPoolExecutor
django.setup()
import agents.urls
from agents.providers import Endpoint, Request, complete

def ask(kind):
    return complete(Endpoint(kind, "m", base_url=sys.argv[1]), Request([{"role": "user", "content": "Hi"}]))

ask("demo")
print("openai" in sys.modules)
print({reply.message["content"] for reply in ThreadPoolExecutor(8).map(ask, ["openai", "compatible"] * 4)})
print("openai" in sys.modules, sys.modules.keys() & {"azure.identity", "botocore", "google.auth"})
"""


def test_it_is_imported_at_the_first_calls_even_if_they_come_together(server):
    server.respond = lambda body: "Hello"
    printed = subprocess.check_output([sys.executable, "-c", FIRST_USE, server.url], text=True)
    assert printed.splitlines() == ["False", "{'Hello'}", "True set()"]


@pytest.mark.parametrize("kind", ["openai", "compatible"])
def test_it_carries_calls_and_listings_and_never_retries(server, kind):
    assert failure(server, fail(503), kind).code == "provider_unavailable"
    list_models(endpoint(server, kind))
    assert [sent["X-Stainless-Raw-Response"] for sent in server.headers + server.listings] == ["stream"] * 2


@pytest.mark.parametrize("key", ["", "own"])
@pytest.mark.parametrize("kind", NETWORK_KINDS)
def test_its_environment_variables_reach_no_server(server, fresh_client, monkeypatch, kind, key):
    set_sdk_variables(monkeypatch, server)
    ask(server, "Hi", kind, api_key=key)
    list_models(endpoint(server, kind, api_key=key))
    assert "ambient" not in str([server.paths, server.requests])
    for sent in (*server.headers, *server.listings):
        assert "ambient" not in str(sent)
        carrying = {name for name in ("Authorization", "api-key", "x-api-key") if name in sent}
        assert carrying == set(KINDS[kind].key_headers if key else ())
        assert all(sent[name].removeprefix("Bearer ") == key for name in carrying)


def test_a_key_is_not_kept_for_the_next_call_to_the_same_address(server):
    for key in ("first", "", "second"):
        ask(server, "Hi", api_key=key)
    assert [sent["Authorization"] for sent in server.headers] == ["Bearer first", None, "Bearer second"]


@pytest.mark.parametrize("kind", ["openai", "compatible"])
def test_values_that_it_cannot_write_are_sent_as_the_log_rebuilds_them(server, kind):
    numbers = [Decimal("0.70"), Decimal(10**20 + 1), Decimal("1e400"), float("nan")]
    target = endpoint(server, kind, parameters={"numbers": numbers, "timeout": 1, "extra_body": {"a": None}})
    request = Request([{**QUESTION, "content": "é\x00\ud83d"}], [tool("t", n={"minimum": Decimal("0.1")})])
    server.script("Hi")
    complete(target, request)
    assert server.requests == [build_body(target, request)]
    assert server.requests[0]["numbers"] == [0.7, 10**20 + 1, None, None]


def test_an_error_without_an_end_is_not_read_to_its_end(server):
    held = hold(raw([b"x" * 70_000], status=500), after=1)
    assert failure(server, held, timeout=600).code == "provider_unavailable"
    assert held.hung_up.wait(5)
