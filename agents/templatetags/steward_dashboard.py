"""The dashboard as tags, so that it appears in any admin site without a view of its own."""

from typing import Any

from django import template
from django.http import HttpRequest

from agents.admin.dashboard import attention
from agents.admin.dashboard.figures import figures
from agents.admin_site import first_pages, grouped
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
        "tasks": _checklist(request),
    }


@register.inclusion_tag("admin/steward/dashboard/figures.html", takes_context=True)
def steward_figures(context: template.RequestContext) -> dict[str, Any]:
    return figures(context.request) if context.request.user.has_perm(READ_LOGS) else {}


@register.simple_tag(takes_context=True)
def steward_groups(context: template.RequestContext) -> list[dict[str, Any]]:
    """A host's copy of the first release's index templates uses it as a tag."""
    apps = context["available_apps"]
    already = [app for app in apps if app["app_label"].startswith("steward-")]
    return already or grouped(apps, context.request.current_app)


@register.inclusion_tag("admin/steward/dashboard/pages.html", takes_context=True)
def steward_pages(context: template.RequestContext, with_other_apps: bool = False) -> dict[str, Any]:
    """Until an agent works, the pages that a newcomer does not need yet are folded away."""
    request, own = context.request, steward_groups(context)
    others = [app for app in context["available_apps"] if with_other_apps and app not in own]
    if _checklist(request):
        return {"shown": [first_pages(own), *others], "folded": own}
    return {"shown": [*own, *others]}


def _checklist(request: HttpRequest) -> list[attention.Task]:
    if "steward_checklist" not in vars(request):
        vars(request)["steward_checklist"] = attention.checklist(request)
    return vars(request)["steward_checklist"]
