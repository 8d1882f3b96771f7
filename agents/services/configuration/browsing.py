"""Reading the configuration and the spending totals, as far as an actor may."""

import re

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.definitions import catalog, registry
from agents.errors import Conflict
from agents.models import Agent, Preset, Spending
from agents.naming import NAME_PATTERN
from agents.services.access import Actor
from tools import Tool
from tools import registry as tool_registry

VIEW_AGENTS = ("steward.view_agent", "steward.change_agent")
EDIT_AGENTS = ("steward.add_agent", "steward.change_agent")


def sees_configuration(actor: Actor) -> bool:
    return any(actor.has(permission, "configure") for permission in VIEW_AGENTS)


def configured_agents(actor: Actor) -> QuerySet[Agent]:
    """Inactive ones too, and whatever their audience. Not those that a code agent hides."""
    _require_any(actor, *VIEW_AGENTS)
    rows = Agent.objects.exclude(name__in=registry.names())
    if actor.key and actor.key.agents:
        rows = rows.filter(name__in=actor.key.agents)
    return rows.select_related("preset", "tone").prefetch_related("groups")


def configured_agent(actor: Actor, name: str) -> Agent:
    rows = configured_agents(actor)
    if registry.get(name) and actor.reaches(name):
        raise Conflict("agent_in_code", _("This agent is written in code, and can be changed only there."))
    row = rows.filter(name=name).first() if re.match(NAME_PATTERN, name) else None
    if row is None:
        raise catalog.unknown_agent(name)
    return row


def listed_tools(actor: Actor) -> list[Tool]:
    _require_any(actor, "steward.view_agent", *EDIT_AGENTS)
    return list(tool_registry.all_tools().values())


def listed_presets(actor: Actor) -> QuerySet[Preset]:
    _require_any(actor, "steward.view_preset", "steward.change_preset", *EDIT_AGENTS)
    return Preset.objects.select_related("provider", "fallback")


def visible_spending(actor: Actor) -> QuerySet[Spending]:
    if not actor.reads_logs:
        actor.require_scope("run")
    return Spending.objects.filter(Q() if actor.reads_logs else actor.own_rows(), actor.reachable_rows())


def _require_any(actor: Actor, *permissions: str) -> None:
    if not any(actor.has(permission, "configure") for permission in permissions):
        actor.require(permissions[0], "configure")
