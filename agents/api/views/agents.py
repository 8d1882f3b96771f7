from typing import Any, Literal

from pydantic import ConfigDict, Field

from agents import models
from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Body
from agents.definitions import registry
from agents.definitions.spec import AgentSpec
from agents.models.version import agent_values
from agents.services.access import usable_agent, usable_agents
from agents.services.configuration import browsing
from agents.services.configuration.saving import save_agent

SHOWN_TO_ALL = ("name", "label", "emoji", "description", "starters")


def _optional() -> Any:
    """What is left out is not passed on, so the schema must promise no default for it."""
    return Field(default_factory=lambda: None)


class AgentSettings(Body):
    name: str = _optional()
    """Lower-case letters, digits and underscores. It cannot change."""
    label: str = _optional()
    emoji: str = _optional()
    description: str = _optional()
    system_prompt: str = _optional()
    preset: str | None = _optional()
    """A preset's key; null for the active one."""
    tone: str | None = _optional()
    """A tone's key."""
    allowed_tools: list[str] = _optional()
    all_tools: bool = _optional()
    tool_groups: list[str] = _optional()
    delegates: list[str] = _optional()
    """Agents that it may ask."""
    use_master_prompt: bool = _optional()
    max_turns: int = _optional()
    output_schema: dict[str, Any] | None = _optional()
    starters: list[str] = _optional()
    audience: Literal["staff", "users", "groups", "visitors"] = _optional()
    groups: list[str] = _optional()
    guard_untrusted: bool = _optional()
    show_details: bool = _optional()
    keep_payloads: bool = _optional()
    active: bool = _optional()
    knowledge: list[str] = _optional()
    """Knowledge bases that it may search."""
    search_first: bool = _optional()
    memory: bool = _optional()
    knows_user: bool = _optional()
    hand_over_on_failure: bool = _optional()
    bubble_greeting: str = _optional()
    bubble_colour: str = _optional()
    bubble_position: Literal["", "left", "right"] = _optional()
    bubble_origins: list[str] = _optional()
    """Other sites that may show its bubble."""
    steps: list[dict[str, Any]] = _optional()
    """With any, it is a workflow, and follows them instead of a model."""


class NewAgent(AgentSettings):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"name": "sums", "allowed_tools": ["calculate"], "audience": "users"}]
        }
    )

    name: str
    """Lower-case letters, digits and underscores."""


class AgentConfiguration(AgentSettings):
    model_config = ConfigDict(json_schema_extra={"examples": [{"system_prompt": "Answer in one sentence."}]})

    version: int = _optional()
    """In an edit, the version that it began from: if there is a newer one, the answer is 409."""


class Agent(Reply):
    name: str
    label: str
    emoji: str
    description: str
    starters: list[str]
    """Messages to suggest."""
    configuration: AgentConfiguration | None = None
    """Only for those who may view agents' settings, and not for agents in code."""


class AgentQuery(PageQuery):
    configured: bool = False
    """Instead, list the agents that are kept in the admin, inactive ones too, with their settings."""


def _described(agent: AgentSpec | models.Agent) -> dict[str, Any]:
    described = {name: getattr(agent, name) for name in SHOWN_TO_ALL}
    if isinstance(agent, models.Agent):
        described["configuration"] = agent_values(agent) | {"version": agent.version}
    return described


class Agents(ApiView):
    for_visitors = True

    @operation("list_agents", page_shape(Agent))
    def get(self, query: AgentQuery) -> Any:
        """List the agents that you may use, by name."""
        found: Any = browsing.configured_agents(self.actor) if query.configured else usable_agents(self.actor)
        pager = Pager(self.http_request, query)
        return pager.reply(map(_described, pager.items(found, lambda agent: agent.name)))

    @operation("create_agent", Agent, status=201)
    def post(self, body: NewAgent) -> Any:
        """Add an agent. It takes the permission to add one, and those that its tools take."""
        return _described(save_agent(self.actor, body.model_dump(exclude_unset=True)))


class OneAgent(ApiView):
    for_visitors = True

    @operation("get_agent", Agent)
    def get(self, name: str) -> Any:
        """Read an agent, with its settings if you may view them."""
        if browsing.sees_configuration(self.actor) and not registry.get(name):
            return _described(browsing.configured_agent(self.actor, name))
        return _described(usable_agent(self.actor, name))

    @operation("change_agent", Agent, errors=[409])
    def patch(self, name: str, body: AgentConfiguration) -> Any:
        """Change some of an agent's settings, which makes a new version."""
        agent = browsing.configured_agent(self.actor, name)
        values = body.model_dump(exclude_unset=True, exclude={"version"})
        return _described(save_agent(self.actor, values, agent=agent, seen=body.version))
