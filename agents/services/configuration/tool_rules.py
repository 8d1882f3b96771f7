"""Grouping tools, switching them off, tightening their approval, and trying one out."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from agents.definitions.spec import AgentSpec
from agents.errors import Forbidden, Invalid, NotFound
from agents.models import Agent, Run
from agents.services.access import Actor
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import TOOL_GROUP, users_of
from agents.services.runs.starting import RunRequest, start_run
from tools import Tool, registry
from tools.contract import APPROVALS, Approval
from tools.models import ToolGroup, ToolPolicy

TRIAL_AGENT = "tool_catalogue"  # what the log calls the agent of a trial


def group_users(group: ToolGroup, inventory: Inventory) -> list[AgentSpec]:
    return users_of(TOOL_GROUP, group.name, inventory, Agent)


def group_obstacle(actor: Actor, group: ToolGroup) -> str:
    """Why the actor may not write this group, as it is stored or as it would be; empty if they may."""
    if actor.is_unrestricted:
        return ""
    inventory = Inventory()
    stored = inventory.groups.get(group.name, group)
    tools = [
        tool for name, tool in inventory.potential_tools.items() if name in {*stored.tools, *group.tools}
    ]
    if lacking := sorted(tool.name for tool in tools if not tool.is_available(actor.user)):
        return _("This group has tools that you may not use: %s.") % ", ".join(lacking)
    return inventory.obstacle(actor, group_users(group, inventory))


def save_group(actor: Actor, group: ToolGroup) -> None:
    actor.require(f"steward_tools.{'change' if group.pk else 'add'}_toolgroup", "configure")
    if reason := group_obstacle(actor, group):
        raise Forbidden("forbidden", reason)
    group.save()


@transaction.atomic
def set_policy(actor: Actor, tool: str, *, enabled: bool, approval: Approval) -> ToolPolicy:
    actor.require("steward_tools.change_toolpolicy", "configure")
    policy, _created = ToolPolicy.objects.select_for_update().get_or_create(tool=tool)
    looser = APPROVALS.index(approval) < APPROVALS.index(policy.approval)
    if (looser or (enabled and not policy.enabled)) and not actor.is_unrestricted:
        raise Forbidden("forbidden", _("Only a superuser can switch a tool on again or loosen its approval."))
    policy.enabled, policy.approval = enabled, approval
    policy.save()
    return policy


def left_over_rules(inventory: Inventory | None = None) -> list[ToolPolicy]:
    """A rule outlives its tool, so that deleting a tool and adding it again does not loosen it."""
    inventory = inventory or Inventory()
    held = (tool.name for spec in inventory.specs for tool in inventory.tools_of(spec))
    return list(ToolPolicy.objects.exclude(tool__in={*inventory.potential_tools, *held}))


def remove_rule(actor: Actor, tool: str) -> ToolPolicy:
    if not actor.is_unrestricted:
        raise Forbidden("forbidden", _("Only a superuser can remove a rule."))
    rule = next((rule for rule in left_over_rules() if rule.tool == tool), None)
    if rule is None:
        raise NotFound("not_found", _("No rule of this name is left over, so nothing was removed."))
    ToolPolicy.objects.filter(pk=rule.pk).delete()
    return rule


def tool_for_trial(actor: Actor, name: str) -> Tool:
    """Raises a `StewardError` that says why the actor cannot try this tool."""
    tool = registry.find([name]).get(name)
    if tool is None:
        raise NotFound("tool_not_found", _("This tool is switched off, or belongs to one agent alone."))
    if tool.effect != "read":
        raise Invalid("not_a_read", _("Only tools that change nothing can be tried here."))
    if not tool.is_available(actor.user):
        raise Forbidden("forbidden", _("You may not use this tool, so you cannot try it."))
    return tool


def start_trial(actor: Actor, name: str, arguments: dict[str, Any]) -> Run:
    """An ordinary run without a model, so that validation, approval and the log apply."""
    tool = tool_for_trial(actor, name)
    spec = AgentSpec(TRIAL_AGENT, label=tool.label, direct_tool=name, module="admin", action="try_tool")
    return start_run(actor, RunRequest(agent=spec, data=arguments, stateless=True, via="admin"))
