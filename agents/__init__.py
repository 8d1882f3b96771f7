"""Steward's agents. The names load on first use, because this package is imported before Django is ready."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agents.definitions.base import AbstractAgent
    from agents.definitions.catalog import resolve
    from agents.definitions.contract import AgentContext, AgentInterface, Input, Output
    from agents.definitions.registry import register
    from agents.errors import RunFailed, StewardError
    from agents.services.conversations.pages import sign_page
    from agents.services.runs.python import arun, astart, run, start

_EXPORTS = {
    "definitions.base": ["AbstractAgent"],
    "definitions.catalog": ["resolve"],
    "definitions.contract": ["AgentContext", "AgentInterface", "Input", "Output"],
    "definitions.registry": ["register"],
    "errors": ["RunFailed", "StewardError"],
    "services.conversations.pages": ["sign_page"],
    "services.runs.python": ["arun", "astart", "run", "start"],
}

__all__ = [
    "AbstractAgent",
    "AgentContext",
    "AgentInterface",
    "Input",
    "Output",
    "RunFailed",
    "StewardError",
    "arun",
    "astart",
    "register",
    "resolve",
    "run",
    "sign_page",
    "start",
]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"agents.{module}"), name)
    raise AttributeError(f"module 'agents' has no attribute {name!r}")
