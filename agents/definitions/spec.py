"""An agent's settings as plain data, whether it comes from code, from the admin or from a draft."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from agents.definitions.base import AbstractAgent
from agents.definitions.contract import AgentInterface
from agents.definitions.stored import Stored
from agents.models import Agent
from agents.naming import DEFAULT_EMOJI, label_for
from agents.principals import Principal


@dataclass(frozen=True)
class AgentSpec(Stored):
    last_of_first_release = "direct_tool"

    name: str
    description: str = ""
    label: str = ""
    emoji: str = DEFAULT_EMOJI
    system_prompt: str = ""
    preset: str | None = None
    tone: str | None = None
    use_master_prompt: bool = False
    allowed_tools: Sequence[str] = ()
    all_tools: bool = False
    tool_groups: Sequence[str] = ()
    delegates: Sequence[str] = ()
    max_turns: int = 10
    output_schema: dict[str, Any] | None = None
    audience: str = "staff"
    groups: Sequence[str] = ()
    starters: Sequence[str] = ()
    guard_untrusted: bool = True
    show_details: bool = False
    keep_payloads: bool = True
    version: int | None = None
    in_code: bool = False
    # For runs that features start: how their calls are labelled, or the one tool to call without a model.
    module: str = "agent"
    action: str = "agent_call"
    direct_tool: str = ""
    replays: bool = False  # its run carries a recording, which an older worker would ignore
    knowledge: Sequence[str] = ()
    search_first: bool = False
    steps: Sequence[dict[str, Any]] = ()  # a workflow's, which it follows instead of a model
    for_visitor: bool = False  # its run is a visitor's, which an older worker would take for the site's
    memory: bool = False
    knows_user: bool = False
    hand_over_on_failure: bool = False
    bubble_greeting: str = ""
    bubble_colour: str = ""
    bubble_position: str = ""
    bubble_origins: Sequence[str] = ()
    for_job: bool = False  # its run is part of a job, whose budget an older worker would ignore

    @classmethod
    def from_row(cls, row: Agent) -> "AgentSpec":
        groups = [group.name for group in row.groups.all()] if row.pk and row.audience == "groups" else []
        return cls._read(
            row,
            preset=row.preset.key if row.preset else None,
            tone=row.tone.key if row.tone else None,
            groups=groups,
            version=row.version or None,
        )

    @classmethod
    def from_code(cls, agent: AgentInterface) -> "AgentSpec":
        uses_tools = isinstance(agent, AbstractAgent) and agent.use_tools
        named = getattr(agent, "allowed_tools", ()) if uses_tools else ()
        return cls._read(
            agent,
            allowed_tools=[tool if isinstance(tool, str) else tool.name for tool in named],
            all_tools=uses_tools and not named and not getattr(agent, "tool_groups", ()),
            groups=getattr(agent, "groups", ()) if getattr(agent, "audience", "") == "groups" else (),
            memory=getattr(agent, "memory", False) is True,  # a class may have something else of this name
            steps=(),
            version=None,
            in_code=True,
        )

    @classmethod
    def _read(cls, source: Any, **given: Any) -> "AgentSpec":
        names = {field.name for field in fields(cls)} - given.keys() - {"module", "action", "direct_tool"}
        names -= {"replays", "for_visitor", "for_job"}  # only a run's request sets them
        values = {name: getattr(source, name) for name in sorted(names) if hasattr(source, name)} | given
        values["label"] = values.get("label") or label_for(values["name"])
        return cls(**values)

    @property
    def has_staff(self) -> bool:
        """Whether the site has said that people stand behind it."""
        return "hand_over" in self.allowed_tools or self.hand_over_on_failure

    def named_in_steps(self, kind: str) -> list[str]:
        """Each "tool" or "agent" that a workflow uses. Its steps may not have been checked yet."""
        return [step[kind] for step in self.steps if isinstance(step.get(kind), str)]

    @property
    def children(self) -> list[str]:
        """The agents that its settings let it ask."""
        return [*self.delegates, *self.named_in_steps("agent")]

    def admits(self, principal: Principal) -> bool:
        return principal.is_in(self.audience, self.groups)
