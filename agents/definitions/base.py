"""The class that code agents extend."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from agents.definitions.contract import AgentContext, Input, Output
from agents.naming import DEFAULT_EMOJI, label_for
from tools import Tool

_context: ContextVar[AgentContext | None] = ContextVar("steward_agent_context", default=None)


class AbstractAgent(ABC):
    name: str
    description: str
    label: str = ""  # by default the name in Title Case
    emoji: str = DEFAULT_EMOJI
    system_prompt: str = ""  # empty: an orchestrator, for which nothing is injected
    preset: str | None = None  # None: the active preset
    tone: str | None = None
    use_master_prompt: bool = False
    use_tools: bool = True
    allowed_tools: Sequence[str | Tool] = ()  # empty: every tool available to the user
    tool_groups: Sequence[str] = ()
    delegates: Sequence[str] = ()  # agents that the model may ask
    knowledge: Sequence[str] = ()  # the knowledge bases that it may search
    search_first: bool = False  # search before every answer, instead of offering the tool
    memory: bool = False
    knows_user: bool = False  # the model is told the user's name, language and local time
    hand_over_on_failure: bool = False
    max_turns: int = 10
    audience: str = "staff"
    groups: Sequence[str] = ()
    starters: Sequence[str] = ()
    guard_untrusted: bool = True
    show_details: bool = False
    keep_payloads: bool = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        name = vars(cls).get("name")
        if isinstance(name, str) and "label" not in vars(cls):
            cls.label = label_for(name)

    @abstractmethod
    def execute(self, input: Input, context: AgentContext) -> Output:
        """The agent's work. It runs again from the top after a crash or an approval."""

    def call(self, input: Input, context: AgentContext | None = None) -> Output:
        if context is None:
            raise TypeError(
                f"The agent {self.name!r} was called without a context. Use agents.run({self.name!r}, ...), "
                "or context.call_agent(...) from another agent."
            )
        token = _context.set(context)
        try:
            return self.execute(input, context)
        finally:
            _context.reset(token)

    def ask(self, message: str, **options: Any) -> Output:
        context = _context.get()
        if context is None:
            raise TypeError(f"{self.name!r} has no context: `ask` works only while `execute` is running.")
        return context.ask(message, **self.build_ask_options(**options))

    def get_system_prompt(self, context: AgentContext | None) -> str:
        return self.system_prompt

    def build_ask_options(self, **options: Any) -> dict[str, Any]:
        """The options for `context.ask`: this agent's settings, unless `options` says otherwise."""
        own: dict[str, Any] = {
            "system_prompt": None if "system_prompt" in options else self.get_system_prompt(_context.get()),
            "preset": self.preset,
            "tone": self.tone,
            "use_master_prompt": self.use_master_prompt,
        }
        if self.use_tools and "tools" not in options:
            own |= {"tool_groups": self.tool_groups, "delegates": self.delegates}
            own["tools"] = list(self.allowed_tools) or not self.tool_groups
        labels = {"agent": self.name, "module": "agent", "action": "agent_call"}
        return labels | {name: value for name, value in own.items() if value} | options
