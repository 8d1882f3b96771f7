"""Short ways to write wire samples and to ask the test server."""

import json

import pytest

from agents.providers import KINDS, Endpoint, ProviderError, Request, complete
from tests.support.model_server import raw, sse

# The kinds that sign in as the machine may be asked only with the false credentials of test_identities.py.
NETWORK_KINDS = [name for name, kind in KINDS.items() if name != "demo" and not kind.identity]
QUESTION = {"role": "user", "content": "Hello"}


def tool(name, strict=False, **properties):
    schema = {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
    return {
        "type": "function",
        "function": {"name": name, "description": "A tool.", "parameters": schema, "strict": strict},
    }


TOOLS = [tool("find", q={"type": "string"}), tool("now")]


def endpoint(server, kind="compatible", **options):
    server.flavour = kind
    return Endpoint(**{"kind": kind, "model": "test-model", "base_url": server.url, "timeout": 10, **options})


def ask(server, turn, kind="compatible", messages=(QUESTION,), tools=TOOLS, **options):
    """The reply to one turn, having checked that the deltas add up to it."""
    server.script(turn)
    seen = {"text": "", "reasoning": ""}

    def collect(channel, piece):
        seen[channel] += piece

    reply = complete(endpoint(server, kind, **options), Request(messages, tools), on_delta=collect)
    assert seen == {"text": reply.message["content"], "reasoning": reply.message.get("reasoning", "")}
    return reply


def failure(server, turn, kind="compatible", **options):
    with pytest.raises(ProviderError) as caught:
        ask(server, turn, kind, **options)
    return caught.value


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def fragment(name=None, arguments=None, **fields):
    return chunk(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def stream(*events, finish="stop"):
    return raw(sse(*events, chunk(finish), "[DONE]"))


def document(value):
    return raw(json.dumps(value, indent=2), content_type="application/json")


def made(reply):
    return [(call["name"], json.loads(call["arguments"])) for call in reply.message.get("tool_calls", ())]


def answered(message):
    """A history in which each of the message's calls has its result."""
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "1"} for call in message["tool_calls"]]
    return [QUESTION, message, *results]


def set_sdk_variables(monkeypatch, server):
    """Every variable in which the SDK looks for a credential or an address says "ambient"."""
    for name in (
        *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
        *("OPENAI_WEBHOOK_SECRET", "OPENAI_API_VERSION", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        *("AWS_BEARER_TOKEN_BEDROCK", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
    ):
        monkeypatch.setenv(name, "ambient")
    for name in ("OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "AWS_BEDROCK_BASE_URL"):
        monkeypatch.setenv(name, f"{server.url}/ambient")
    headers = ("X-Secret", "Authorization", "api-key", "User-Agent", "OpenAI-Project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "\n".join(f"{name}: ambient" for name in headers))
