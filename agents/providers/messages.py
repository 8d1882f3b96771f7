"""The provider-neutral form of a request and its reply. Messages are plain dicts, stored as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NotRequired, TypedDict

Channel = Literal["text", "reasoning"]
Delta = tuple[Channel, str]

CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")  # the output cap, as a parameter


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str  # as the model wrote them, so possibly not JSON


class Image(TypedDict):
    media_type: str
    data: str  # base64


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    attachments: NotRequired[list[str]]  # user: ids, which the engine turns into text and `images`
    images: NotRequired[list[Image]]  # user
    tool_calls: NotRequired[list[ToolCall]]  # assistant
    reasoning: NotRequired[str]  # assistant: for people to read
    origin: NotRequired[str]  # assistant: the `Endpoint.origin` that wrote it
    native: NotRequired[dict[str, Any]]  # assistant: what only its origin may get back
    omitted: NotRequired[dict[str, Any]]  # assistant: what the engine left out of the request that it answers
    limit: NotRequired[int]  # the engine cuts the text, and leaves out each file, above so many tokens
    withheld: NotRequired[bool]  # the engine sends a note in its place, since the provider declined it
    tool_call_id: NotRequired[str]  # tool
    cache_mark: NotRequired[dict[str, Any]]  # on its way to a wire: all up to here is to be cached


@dataclass(frozen=True)
class Endpoint:
    """Where a request goes and with which settings."""

    kind: str
    model: str
    provider: str = ""  # its name
    base_url: str = ""  # empty: the kind's own address
    api_key: str = field(default="", repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict)  # added to the body as they are
    max_output_tokens: int | None = None
    stream: bool = True
    timeout: float = 300  # for the whole reply
    read_timeout: float = 300  # for a silence within a streamed reply

    @property
    def origin(self) -> str:
        return f"{self.kind}/{self.provider}/{self.model}"


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]] = ()  # as `Tool.get_definition` returns them
    must_answer: bool = False  # the last turn: the model may call no tool
    output_schema: dict[str, Any] | None = None  # a JSON schema; {} asks for any JSON object


@dataclass(frozen=True)
class Usage:
    """What a call is billed by. A count of None is unknown.

    Tokens read from the cache or written to it are part of the input, and reasoning is part of the output.
    """

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cache_writes: int = 0
    hour_cache_writes: int = 0  # those of them that are kept for an hour
    service_tier: str = ""
    speed: str = ""
    deployed_model: str = ""  # the model behind an Azure deployment
    cost: Decimal | None = None  # as the server reports it


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage = Usage()
    model: str = ""  # as the server names it
    truncated: bool = False  # the text stopped at the output cap; such a reply holds no calls
