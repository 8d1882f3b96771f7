from typing import Any

from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.services.access import usable_agent, usable_agents


class Agent(Reply):
    name: str
    label: str
    emoji: str
    description: str
    starters: list[str]
    """Messages to suggest."""


def _described(agent: Any) -> dict[str, Any]:
    return {name: getattr(agent, name) for name in Agent.model_fields}


class Agents(ApiView):
    @operation("list_agents", page_shape(Agent))
    def get(self, query: PageQuery) -> Any:
        """List the agents that you may use, by name."""
        pager = Pager(self.http_request, query)
        return pager.reply(map(_described, pager.items(usable_agents(self.actor), lambda agent: agent.name)))


class OneAgent(ApiView):
    @operation("get_agent", Agent)
    def get(self, name: str) -> Any:
        """Read an agent."""
        return _described(usable_agent(self.actor, name))
