"""What uses a name, in words, for its page and for the page that deletes it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.definitions.spec import AgentSpec
from agents.links import link, link_if
from agents.models import Agent, Draft, Version
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.open_runs import runs_naming
from agents.services.configuration.references import AGENT, TOOL, Target, Use, uses_of
from tools.models import ToolGroup, ToolPolicy

SEES_AGENTS = ["view_agent", "change_agent"]


class Mention(NamedTuple):
    text: str
    address: str = ""
    loses: bool = True  # if the thing goes. A rule or an old version only waits for the name to come back.


def is_in_code(use: Use) -> bool:
    return isinstance(use.holder, AgentSpec) and use.holder.in_code


def describe(use: Use) -> str:
    """Empty for a rule that says nothing."""
    match holder := use.holder:
        case AgentSpec():
            stored = _("the workflow %s") if holder.steps else _("the agent %s")
            return (_("the agent %s, in code") if holder.in_code else stored) % holder.name
        case Draft():
            return _("the draft of %s") % holder.agent.name
        case Version():
            return _("versions of %s") % holder.subject
        case ToolPolicy():
            parts = [] if holder.enabled else [_("switched off")]
            parts += [] if holder.approval == "none" else [holder.get_approval_display().lower()]
            return _("a rule in the tool catalogue (%s)") % ", ".join(parts) if parts else ""
    return _("the %(noun)s %(name)s") % {"noun": holder._meta.verbose_name, "name": holder}


def used_by(target: Target, names: Collection[str], request: HttpRequest) -> dict[str, list[Mention]]:
    inventory = Inventory()
    found: dict[str, list[Mention]] = {name: [] for name in names}
    rows = dict(Agent.objects.values_list("name", "pk"))

    def page_of(spec: AgentSpec) -> str:
        page, key = ("code", spec.name) if spec.in_code else ("change", rows.get(spec.name))
        return link_if(request, SEES_AGENTS, f"admin:steward_agent_{page}", key)

    for use in uses_of(target, names, inventory):
        holder = use.holder
        if isinstance(holder, AgentSpec):
            found[use.name].append(Mention(describe(use), page_of(holder)))
        elif not (target is AGENT and isinstance(holder, Version) and holder.subject == use.name):
            found[use.name].append(_mention(use, request))
        if isinstance(holder, ToolGroup):
            for spec in (spec for spec in inventory.specs if holder.name in spec.tool_groups):
                text = _("the agent %(agent)s, through %(group)s") % {"agent": spec.name, "group": holder}
                found[use.name].append(Mention(text, page_of(spec)))
    for name in inventory.tools.keys() & found.keys() if target is TOOL else ():
        for spec in (spec for spec in inventory.specs if spec.all_tools):
            found[name].append(Mention(_("the agent %s, which has all tools") % spec.name, page_of(spec)))
    for name, text in _runs(target, names):
        found[name].append(Mention(text))
    worded = {
        name: [each for each in dict.fromkeys(mentions) if each.text] for name, mentions in found.items()
    }
    return {name: mentions for name, mentions in worded.items() if mentions}


def _mention(use: Use, request: HttpRequest) -> Mention:
    holder: Any = use.holder
    text = describe(use)
    match holder:
        case Draft():
            page = link_if(
                request, SEES_AGENTS, "admin:steward_agent_change", holder.agent_id, version="draft"
            )
            return Mention(text, page)
        case Version():
            page = link_if(request, SEES_AGENTS, "admin:steward_agent_versions", holder.subject)
            return Mention(text, page, loses=False)
        case ToolPolicy():
            return Mention(text, loses=False)
    app, model = holder._meta.app_label, holder._meta.model_name
    if any(request.user.has_perm(f"{app}.{action}_{model}") for action in ("view", "change")):
        return Mention(text, link(request, f"admin:{app}_{model}_change", holder.pk))
    # The name of a key or a test case is not for everyone who may see this page.
    return Mention(text if isinstance(holder, ToolGroup) else str(holder._meta.verbose_name_plural))


def _runs(target: Target, names: Collection[str]) -> Iterator[tuple[str, str]]:
    counts: dict[str, int] = defaultdict(int)
    for each in runs_naming(target, names):
        for name in () if each.run.finished else each.names.intersection(names):
            counts[name] += 1
    for name, count in counts.items():
        yield name, ngettext("%d run that has not ended", "%d runs that have not ended", count) % count
