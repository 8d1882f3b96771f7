"""Signing in as the machine, in place of a key. Each gives the SDK's client its address and credentials."""

import functools
import importlib
import re
from typing import Any

from agents.providers.errors import no_usable_key

ENTRA_SCOPE = "https://ai.azure.com/.default"


def entra(address: str) -> dict[str, Any]:
    azure = _require("azure.identity", extra="azure")

    @functools.cache  # not built before it is needed, as a mistake in its settings raises too
    def source() -> Any:
        return azure.get_bearer_token_provider(azure.DefaultAzureCredential(), ENTRA_SCOPE)

    def token() -> str:
        try:
            return source()()
        except Exception as error:
            raise no_usable_key(f"No Entra token could be had: {error}") from None

    return {"base_url": address, "api_key": token}


def aws(address: str) -> dict[str, Any]:
    from openai.providers import bedrock

    _require("botocore", extra="bedrock")
    # The model may be in another region than the machine, whose own the SDK would sign for.
    region = re.search(r"\.([a-z]+(?:-[a-z]+)+-\d+)\.", address)
    # Without `api_key=None` it would prefer AWS_BEARER_TOKEN_BEDROCK to the machine's role.
    return {"provider": bedrock(base_url=address, region=region[1] if region else None, api_key=None)}


def google(address: str) -> dict[str, Any]:
    from openai.providers import vertex

    _require("google.auth", extra="vertex")
    return {"provider": vertex(base_url=address)}


def _require(module: str, *, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        remedy = f'This kind of provider needs an extra: pip install "django-steward[{extra}]".'
        raise no_usable_key(remedy) from None
