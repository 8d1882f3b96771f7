"""What an agent receives and returns, and what it may ask of the engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from tools import Tool
from tools.contract import Approval, Effect


@dataclass(frozen=True)
class Input:
    message: str = ""
    attachments: Sequence[Any] = ()
    data: Any = None


@dataclass(frozen=True)
class Output:
    answer: str = ""
    data: Any = None
    usage: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_result(cls, result: "Output") -> "Output":
        return cls(result.answer, result.data, result.usage)


class AgentContext(Protocol):
    """Each method journals its work, and returns the recorded result when the run is resumed."""

    @property
    def user(self) -> Any: ...

    @property
    def visitor(self) -> Any: ...

    @property
    def page(self) -> Mapping[str, Any]: ...

    @property
    def run_id(self) -> str: ...

    def ask(self, message: str, **options: Any) -> Output: ...

    def call_agent(self, name: str, input: Input | str) -> Output: ...

    def call_agents(self, calls: Iterable[tuple[str, Input | str]]) -> list[Output]: ...

    def call_tool(self, tool: str | Tool, args: dict[str, Any]) -> dict[str, Any]: ...

    def step(
        self,
        key: str,
        function: Callable[..., Any],
        *,
        effect: Effect,
        idempotent: bool = False,
        untrusted: bool = False,
        approval: Approval = "none",
        timeout: float | None = None,
    ) -> Any: ...


@runtime_checkable
class AgentInterface(Protocol):
    name: str
    description: str

    def call(self, input: Input, context: AgentContext) -> Output: ...
