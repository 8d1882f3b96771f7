"""Wire formats. Each is a module that satisfies `Wire`, and a kind of provider names the one it speaks."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from agents.providers.messages import Message
from agents.providers.replies.reader import ReplyReader

if TYPE_CHECKING:
    from openai import OpenAI

    from agents.providers.kinds import Kind


class Parts(NamedTuple):
    """A request that is already valid for its kind, but in no format yet."""

    kind: "Kind"
    messages: list[Message]
    functions: list[dict[str, Any]]  # name, description, parameters, strict
    must_answer: bool
    output: dict[str, Any] | None  # type, and for `json_schema` also name, schema, strict
    parameters: dict[str, Any]  # the preset's
    cap: int | None = None  # already in the body, unless a parameter sets another


class Outline(NamedTuple):
    """A body as people read it."""

    messages: list[dict[str, Any]]  # role, and any of content, reasoning, tool_calls
    tools: list[str]


class Wire(Protocol):
    PATH: str  # below the provider's address

    def write(self, parts: Parts) -> dict[str, Any]:
        """The body, less the model, `stream` and the output cap. Nulls and empty lists are dropped."""

    def send(
        self, client: "OpenAI", body: dict[str, Any], headers: Any, timeout: Any
    ) -> AbstractContextManager[Any]:
        """Post the body as it is, and give a response, still unread, with `headers` and `iter_bytes()`."""

    @property
    def Reader(self) -> type[ReplyReader]:
        """What turns the events of one reply into a message."""

    def outline(self, body: dict[str, Any]) -> Outline:
        """Read back what `write` wrote, for the log."""
