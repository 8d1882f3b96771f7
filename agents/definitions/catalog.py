"""Code agents and admin agents as one list. Where both have a name, the code agent wins."""

import re

from django.utils.translation import gettext as _

from agents.definitions import registry
from agents.definitions.configured import ConfiguredAgent
from agents.definitions.contract import AgentInterface
from agents.definitions.spec import AgentSpec
from agents.errors import NotFound
from agents.feature import features
from agents.models import Agent
from agents.naming import NAME_PATTERN
from tools.plumbing import sql


def unknown_agent(name: object) -> NotFound:
    return NotFound("agent_not_found", _("There is no agent named %r that you may use.") % str(name)[:100])


def find(name: str) -> AgentSpec:
    """Raises `NotFound` for an unknown or inactive agent."""
    if not (isinstance(name, str) and re.match(NAME_PATTERN, name)):
        raise unknown_agent(name)
    if agent := registry.get(name):
        return AgentSpec.from_code(agent)
    if row := sql.first(Agent, name=name, active=True):
        return AgentSpec.from_row(row)
    raise unknown_agent(name)


def code_specs() -> list[AgentSpec]:
    return [find(name) for name in registry.names()]


def all_specs() -> list[AgentSpec]:
    rows = Agent.objects.filter(active=True).exclude(name__in=registry.names())
    configured = map(AgentSpec.from_row, rows.select_related("preset", "tone").prefetch_related("groups"))
    return sorted([*code_specs(), *configured], key=lambda spec: spec.name)


def shadowed() -> list[str]:
    """The admin agents that a code agent hides."""
    return list(Agent.objects.filter(name__in=registry.names()).values_list("name", flat=True))


def build(spec: AgentSpec) -> AgentInterface:
    built = next(filter(None, (each.builds(spec) for each in features())), None)
    agent = registry.get(spec.name) if spec.in_code else built or ConfiguredAgent(spec)
    if agent is None:
        raise unknown_agent(spec.name)
    return agent


def resolve(name: str) -> AgentInterface:
    return build(find(name))
