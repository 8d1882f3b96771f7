"""The openai SDK's clients, which take nothing from its environment variables."""

import functools
from typing import Any

import httpx2
import openai

# The SDK would import these at first use, where threads that start together can deadlock.
import openai.resources.chat
import openai.resources.embeddings
import openai.resources.models
import openai.resources.responses

from agents.providers.errors import no_usable_key
from agents.providers.kinds import get_kind
from agents.providers.messages import Endpoint


class _Client(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """The SDK's own hold OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS."""
        return {
            "Accept": "application/json",
            "Accept-Encoding": "gzip, deflate",
            "Content-Type": "application/json",
            "User-Agent": "django-steward",
        }


@functools.lru_cache(256)  # a client keeps the token of an identity until it expires
def client_for(http: httpx2.Client, kind: str, root: httpx2.URL) -> openai.OpenAI:
    address, identity = str(root.copy_with(query=None)), get_kind(kind).identity
    # The SDK reads the environment for any key that is None. The true one goes with each request.
    access = identity(address) if identity else {"base_url": address, "api_key": "unused"}
    if "provider" not in access:
        access["admin_api_key"] = ""
    return _Client(http_client=http, max_retries=0, default_query=dict(root.params), **access)


def headers_for(endpoint: Endpoint) -> dict[str, Any]:
    kind, key = get_kind(endpoint.kind), endpoint.api_key.strip()
    if kind.identity:
        return {**kind.headers}
    headers: dict[str, Any] = {"Authorization": openai.omit, **kind.headers}
    if not (key.isascii() and key.isprintable()):
        raise no_usable_key("The API key holds characters that no key has. Enter it again.")
    if key:
        headers.update(
            {name: f"Bearer {key}" if name == "Authorization" else key for name in kind.key_headers}
        )
    elif kind.needs_key and endpoint.base_url in ("", kind.base_url):  # a gateway may add the key itself
        raise no_usable_key("No API key is set.")
    return headers
