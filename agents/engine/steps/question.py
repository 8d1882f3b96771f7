"""The options of `ask`, and the state of one such exchange with a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agents.definitions.configuration import PresetSpec
from agents.definitions.structured import Format
from agents.engine.steps.toolbox import Toolbox
from tools import Tool


@dataclass(frozen=True, kw_only=True)
class AskOptions:
    agent: str = ""
    module: str = "agent"
    action: str = "agent_call"
    stateless: bool = False
    streaming: bool | None = None  # None: shown live, unless stateless or structured
    response_format: Any = None
    attachments: Sequence[Any] | None = None
    system_prompt: str | None = None
    preset: str | None = None
    tone: str | None = None
    use_master_prompt: bool = False
    tools: bool | Sequence[str | Tool] | None = None  # True: every tool available to the user
    tool_groups: Sequence[str] = ()
    delegates: Sequence[str] = ()
    max_turns: int | None = None


@dataclass
class Question:
    options: AskOptions
    start: int  # the position of its first step
    exchange: int
    system: str
    toolbox: Toolbox
    format: Format | None
    presets: list[PresetSpec]  # the one in use, then its fallbacks
    target: int | None = None  # how many tokens to send, once the server has refused more
    context: str = ""  # It follows the message, so the provider's cache still hits.

    @property
    def is_shown(self) -> bool:
        if self.options.streaming is None:
            return not self.options.stateless and self.format is None
        return self.options.streaming
