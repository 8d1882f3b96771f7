"""The agents that are written in code."""

import inspect
import re
from typing import Any, TypeVar

from django.core.exceptions import ImproperlyConfigured

from agents.definitions.base import AbstractAgent
from agents.definitions.contract import AgentInterface
from agents.models import Agent
from agents.naming import NAME_PATTERN
from tools.discovery import defined_in

T = TypeVar("T")

_agents: dict[str, Any] = {}  # classes or instances, by name


def register(agent: T) -> T:
    """Register a class or an instance that has `name`, `description` and `call`. Works as a decorator."""
    where = _path(agent)
    name = getattr(agent, "name", None)
    if not isinstance(name, str) or not re.match(NAME_PATTERN, name):
        raise ImproperlyConfigured(f"{where} needs a `name` in snake_case, of at most 60 characters.")
    if not getattr(agent, "description", None):
        raise ImproperlyConfigured(f"{where} needs a `description`.")
    if not callable(getattr(agent, "call", None)):
        raise ImproperlyConfigured(f"{where} needs a method `call(input, context)`.")
    if getattr(agent, "audience", "staff") not in Agent.Audience.values:
        raise ImproperlyConfigured(f"The `audience` of {where} must be staff, users, groups or visitors.")
    for attribute in ("allowed_tools", "tool_groups", "delegates", "knowledge", "groups", "starters"):
        if isinstance(getattr(agent, attribute, ()), str):
            raise ImproperlyConfigured(f"`{attribute}` of {where} must be a list, not one string.")
    if any(isinstance(tool, type) for tool in getattr(agent, "allowed_tools", None) or ()):
        raise ImproperlyConfigured(f"`allowed_tools` of {where} takes names or instances, not classes.")
    if _agents.setdefault(name, agent) is not agent:
        raise ImproperlyConfigured(f"Two agents are named {name!r}: {_path(_agents[name])} and {where}.")
    return agent


def unregister(name: str) -> None:
    del _agents[name]


def names() -> list[str]:
    return sorted(_agents)


def get(name: str) -> AgentInterface | None:
    """A class is instantiated anew each time, so that runs share no state."""
    agent = _agents.get(name)
    return agent() if isinstance(agent, type) else agent


def discover() -> None:
    # By type(), because isinstance() would evaluate every lazy object in the module.
    for candidate in [value for value in defined_in("ai_agents") if issubclass(type(value), type)]:
        if not hasattr(candidate, "call"):
            continue
        if inspect.isabstract(candidate):
            if "name" in vars(candidate) and not candidate.__subclasses__():
                raise ImproperlyConfigured(f"{_path(candidate)} has a `name`, but no method `execute`.")
            continue
        if not issubclass(candidate, AbstractAgent):
            if isinstance(getattr(candidate, "name", None), str) and hasattr(candidate, "description"):
                register(candidate)
        # A base that other agents extend needs no name of its own.
        elif "name" in vars(candidate) or not candidate.__subclasses__():
            register(candidate)


def _path(agent: Any) -> str:
    kind = agent if isinstance(agent, type) else type(agent)
    return f"{kind.__module__}.{kind.__qualname__}"
