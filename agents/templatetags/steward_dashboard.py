"""The dashboard as tags, so that it appears in any admin site without a view of its own."""

from typing import Any

from django import template

from agents.admin.dashboard import attention
from agents.admin.dashboard.figures import figures
from agents.admin_site import grouped
from agents.services.access import READ_LOGS
from agents.services.runs.control import worker_is_alive

register = template.Library()


@register.inclusion_tag("admin/steward/dashboard/attention.html", takes_context=True)
def steward_attention(context: template.RequestContext) -> dict[str, Any]:
    request = context.request
    if not request.user.has_module_perms("steward"):
        return {}
    return {
        "no_worker": not worker_is_alive(),
        "notices": list(attention.notices(request)),
        "tasks": attention.checklist(request),
    }


@register.inclusion_tag("admin/steward/dashboard/figures.html", takes_context=True)
def steward_figures(context: template.RequestContext) -> dict[str, Any]:
    return figures(context.request) if context.request.user.has_perm(READ_LOGS) else {}


@register.simple_tag(takes_context=True)
def steward_groups(context: template.RequestContext) -> list[dict[str, Any]]:
    apps = context["available_apps"]
    already = [app for app in apps if app["app_label"].startswith("steward-")]
    return already or grouped(apps, context.request.current_app)
