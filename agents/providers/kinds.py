"""The kinds of provider and their habits. All that differs between vendors' requests is data here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from django.utils.translation import gettext_lazy as _

from agents.providers import identities
from agents.providers.errors import ProviderError
from agents.providers.wires import Wire, anthropic, chat, responses


@dataclass(frozen=True)
class Kind:
    label: str
    base_url: str = ""
    price_id: str = ""  # the provider's id in genai-prices
    needs_key: bool = True
    identity: Callable[[str], dict[str, Any]] | None = None  # signs in as the machine, and takes no key
    wire: Wire = chat
    base_path: str = ""  # added to an address that names only a host
    example_url: str = ""  # for a kind that has no usual address; what is in capitals must be replaced
    url_hint: Any = ""  # lazy text that explains the example
    list_query: Mapping[str, Any] = field(default_factory=dict)  # with the request for its models
    key_headers: tuple[str, ...] = ("Authorization",)
    headers: Mapping[str, str] = field(default_factory=dict)
    cap_field: str = "max_tokens"
    usage_option: bool = True  # a stream reports usage only if `stream_options` asks for it
    strict: bool = False
    structured: Literal["schema", "object", ""] = "schema"  # what `response_format` can enforce
    structured_with_tools: bool = False  # elsewhere it is refused, or keeps the model from calling tools
    obeys_tool_choice: bool = True  # otherwise a model must lose its tools to answer
    replays: tuple[str, ...] = ()  # the fields in which it takes its own reasoning back
    # What a foreign message with calls, or its first call, carries in place of reasoning that is demanded.
    unsigned_message: Mapping[str, Any] = field(default_factory=dict)
    unsigned_call: Mapping[str, Any] = field(default_factory=dict)
    cache_marks_for: str = ""  # a pattern of the models that cache only what is marked
    id_pattern: str = r".+"  # of a call id that it takes back
    alternates: bool = False  # a user message may follow only an assistant's
    max_tools: int = 128
    plain_names: bool = False  # it refuses a parameter called `$filter`, or may lead to a server that does
    openapi_schemas: bool = False  # it knows only a part of OpenAPI 3.0's keywords


_RESPONSES: dict[str, Any] = {
    "wire": responses,
    "cap_field": "max_output_tokens",
    "usage_option": False,
    "strict": True,
    "structured_with_tools": True,
    "id_pattern": r".{1,64}",
}

_AZURE: dict[str, Any] = {
    "base_path": "/openai/v1",
    "example_url": "https://RESOURCE.openai.azure.com",
    "url_hint": _(
        "Put in your resource's name. The Azure portal shows the whole address under Keys and Endpoint. "
        "Leave out the deployment: its name goes in a preset, as the model."
    ),
}
_BEDROCK: dict[str, Any] = {
    "base_path": "/openai/v1",
    "example_url": "https://bedrock-runtime.REGION.amazonaws.com",
    "url_hint": _(
        "Put in the region that serves your model, such as us-east-1. For a model on bedrock-mantle, give "
        "that address with the path that the model needs."
    ),
}

KINDS: dict[str, Kind] = {
    "anthropic_messages": Kind(
        "Anthropic (Claude)",
        "https://api.anthropic.com/v1",
        "anthropic",
        wire=anthropic,
        base_path="/v1",
        list_query={"limit": 1000},
        key_headers=("Authorization", "x-api-key"),  # Anthropic takes either, and gateways one or the other
        headers={"anthropic-version": "2026-10-21"},
        usage_option=False,
        structured_with_tools=True,
        cache_marks_for=".",
        plain_names=True,
        id_pattern=r"[A-Za-z0-9_-]+",
    ),
    "openai": Kind("OpenAI", "https://api.openai.com/v1", "openai", **_RESPONSES),
    "azure": Kind("Azure OpenAI", "", "azure", key_headers=("api-key",), **_AZURE, **_RESPONSES),
    "azure_entra": Kind(
        "Azure OpenAI, as this machine (Entra ID)",
        "",
        "azure",
        needs_key=False,
        identity=identities.entra,
        **_AZURE,
        **_RESPONSES,
    ),
    "bedrock": Kind("Amazon Bedrock", "", "aws", **_BEDROCK, **_RESPONSES),
    "bedrock_iam": Kind(
        "Amazon Bedrock, as this machine (IAM)",
        "",
        "aws",
        needs_key=False,
        identity=identities.aws,
        **_BEDROCK,
        **_RESPONSES,
    ),
    "vertex": Kind(
        "Google Vertex AI, as this machine",
        "",
        "google",
        needs_key=False,
        identity=identities.google,
        example_url="https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global/publishers/openai/v1",
        url_hint=_("Put in the ID of your Google Cloud project, which may differ from its name."),
        **_RESPONSES,
    ),
    "anthropic": Kind(
        "Anthropic, OpenAI-compatible (no prompt caching)",
        "https://api.anthropic.com/v1",
        "anthropic",
        base_path="/v1",
        # The list of models is not part of its compatible layer, and wants the native headers.
        key_headers=("Authorization", "x-api-key"),
        headers={"anthropic-version": "2023-06-01"},
        structured="",
        plain_names=True,
        id_pattern=r"[A-Za-z0-9_-]+",
    ),
    "gemini": Kind(
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "google",
        base_path="/v1beta/openai",
        plain_names=True,
        openapi_schemas=True,
        replays=("extra_content",),
        unsigned_call={
            "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
        },
    ),
    "mistral": Kind(
        "Mistral",
        "https://api.mistral.ai/v1",
        "mistral",
        base_path="/v1",
        usage_option=False,
        strict=True,
        replays=("content",),
        id_pattern=r"[A-Za-z0-9]{9}",
        alternates=True,
    ),
    "deepseek": Kind(
        "DeepSeek",
        "https://api.deepseek.com/v1",
        "deepseek",
        structured="object",
        replays=("reasoning_content",),
        unsigned_message={"reasoning_content": ""},
    ),
    "groq": Kind(
        "Groq",
        "https://api.groq.com/openai/v1",
        "groq",
        base_path="/openai/v1",
        cap_field="max_completion_tokens",
        usage_option=False,
        structured="object",
        obeys_tool_choice=False,
    ),
    "openrouter": Kind(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "openrouter",
        base_path="/api/v1",
        usage_option=False,
        replays=("reasoning_details", "extra_content"),
        cache_marks_for="claude",
        plain_names=True,
    ),
    "ollama": Kind(
        "Ollama",
        "http://localhost:11434/v1",
        needs_key=False,
        base_path="/v1",
        obeys_tool_choice=False,
        replays=("reasoning",),
    ),
    "compatible": Kind(
        "OpenAI-compatible (vLLM, llama.cpp, ...)",
        example_url="http://HOST:8000/v1",
        url_hint=_("Put in your server's host and port. The address usually ends in /v1."),
        needs_key=False,
        strict=True,
        obeys_tool_choice=False,
        # Servers that send these fields take them back; some that send `reasoning` refuse it.
        replays=("reasoning_content", "reasoning_details", "extra_content"),
        alternates=True,  # as the chat templates of many open models demand
        plain_names=True,
    ),
    "demo": Kind("Demo (not an AI model)", needs_key=False, structured=""),
}


def get_kind(name: str) -> Kind:
    if name not in KINDS:
        raise ProviderError("bad_request", f"There is no kind of provider called {name!r}.")
    return KINDS[name]
