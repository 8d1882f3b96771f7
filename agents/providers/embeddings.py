"""One request for the vectors of some texts."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from agents.providers.abort import Abort
from agents.providers.completion import exchange
from agents.providers.errors import ProviderError
from agents.providers.messages import Endpoint, Usage
from agents.providers.shapes import as_dict
from tools.plumbing import jsontext

Vector = list[float]


class _Wire:
    PATH = "embeddings"

    @staticmethod
    def send(client: Any, body: dict[str, Any], headers: Any, timeout: Any) -> AbstractContextManager[Any]:
        # Unless told otherwise the SDK asks for base64, which some compatible servers refuse.
        return client.embeddings.with_streaming_response.create(
            model=body["model"],
            input=body["input"],
            encoding_format="float",
            extra_body=body["parameters"],
            extra_headers=headers,
            timeout=timeout,
        )


def embed(endpoint: Endpoint, texts: Sequence[str], abort: Abort) -> tuple[list[Vector], Usage]:
    """Vectors of length 1, in the order of the texts. Raises `ProviderError` or `Aborted`."""
    body = {"model": endpoint.model, "input": list(texts), "parameters": dict(endpoint.parameters)}
    with exchange(endpoint, body, abort, _Wire) as opened:
        reply = as_dict(jsontext.parse(b"".join(opened.chunks)))
        counts = as_dict(reply.get("usage"))
        tokens = counts.get("prompt_tokens") or counts.get("total_tokens")
        usage = Usage(tokens if isinstance(tokens, int) else None, 0)
        try:
            entries = sorted(reply["data"], key=lambda entry: entry.get("index", 0))
            vectors = [_unit(entry["embedding"]) for entry in entries]
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            vectors = []
        if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1:
            error = ProviderError("bad_reply", "The reply does not hold one vector for each text.")
            error.usage, error.billable = usage, bool(counts)
            raise error
    return vectors, usage


def _unit(numbers: list[Any]) -> Vector:
    vector = list(map(float, numbers))
    if not 0 < (length := math.hypot(*vector)) < math.inf:
        raise ValueError
    return [number / length for number in vector]
