"""Model servers behind one neutral form. `complete` makes one attempt; retrying is the engine's job."""

from agents.providers.abort import Abort, Aborted
from agents.providers.completion import complete
from agents.providers.diagnosis import ConnectionCheck, check_connection, list_models
from agents.providers.embeddings import embed
from agents.providers.errors import ProviderError
from agents.providers.kinds import KINDS, Kind
from agents.providers.messages import Endpoint, Image, Message, Reply, Request, ToolCall, Usage
from agents.providers.requests.bodies import build_body, outline_body
from agents.providers.requests.caching import cache_mark
from agents.providers.requests.history import ANSWER_NOW, NOT_RUN

__all__ = [
    "ANSWER_NOW",
    "KINDS",
    "NOT_RUN",
    "Abort",
    "Aborted",
    "ConnectionCheck",
    "Endpoint",
    "Image",
    "Kind",
    "Message",
    "ProviderError",
    "Reply",
    "Request",
    "ToolCall",
    "Usage",
    "build_body",
    "cache_mark",
    "check_connection",
    "complete",
    "embed",
    "list_models",
    "outline_body",
]
