"""An admin index that is grouped by task. Django loads this before any model, so it imports none."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.feature import features

APPS = ("steward", "steward_tools")

# For each group: its name, and its models by class name with what each is for.
GROUPS: dict[str, tuple[Any, dict[str, Any]]] = {
    "activity": (
        _("Activity"),
        {
            "Dashboard": _("What needs attention, and how agents are doing."),
            "Approval": _("Actions that wait for a person's yes or no."),
            "Run": _("Every question, its answer, and how it came about."),
            "Step": _("Each single call of a model or a tool."),
        },
    ),
    "agents": (
        _("Agents"),
        {
            "Agent": _("What each assistant is told, may do, and who may ask it."),
            "Tone": _("Ways of writing that agents can share."),
            "MasterPrompt": _("House rules for all agents."),
        },
    ),
    "knowledge": (_("Knowledge"), {}),
    "tools": (
        _("Tools"),
        {
            "ToolPolicy": _("Everything that agents can do, and what needs approval."),
            "ToolGroup": _("Tools that are allowed together."),
            "ModelSource": _("Let agents read or change this site's records."),
            "HttpSource": _("Let agents call another service."),
            "McpServer": _("Ready-made tools from another server."),
            "SignIn": _("OAuth for those services, as the site or as each user."),
        },
    ),
    "models": (
        _("AI models and costs"),
        {
            "Provider": _("The companies or servers that run AI models, and their keys."),
            "Preset": _("Which model to use, with its settings and prices."),
            "Budget": _("Limits on spending."),
            "Spending": _("What was spent, by agent, user, model or day."),
        },
    ),
    "programs": (
        _("Other programs"),
        {
            "ApiKey": _("Let a program use agents in someone's name."),
            "PublishedTool": _("Tools that outside assistants may call."),
        },
    ),
    "more": (_("More from Steward"), {}),
}
FIRST_PAGES = ("Provider", "Preset", "Agent", "KnowledgeBase", "ToolPolicy", "Approval", "Run")


def first_pages(groups: list[dict[str, Any]]) -> dict[str, Any]:
    """One more group, of the pages that a newcomer needs."""
    models = {model["object_name"]: model for group in groups for model in group["models"]}
    members = [models[name] for name in FIRST_PAGES if name in models]
    return {"name": _("Start here"), "app_label": "steward-start", "models": members}


def grouped(app_list: list[dict[str, Any]], site_name: str) -> list[dict[str, Any]]:
    """Steward's part of an app list, as groups in the same shape."""
    models = {m["object_name"]: m for app in app_list if app["app_label"] in APPS for m in app["models"]}
    dashboard = reverse("admin:app_list", args=["steward"], current_app=site_name)
    if any(app["app_label"] == "steward" for app in app_list):
        # The sidebar marks every link that the current path starts with; a fragment prevents that.
        entry = {"object_name": "Dashboard", "name": _("Dashboard"), "admin_url": f"{dashboard}#content"}
        models["Dashboard"] = entry | {"view_only": True}
    index, groups = reverse("admin:index", current_app=site_name), []
    for key, (name, purposes) in GROUPS.items():
        for each in features():
            purposes = {**purposes, **each.index.get(key, {})}
        members = [
            models.pop(model) | {"purpose": text} for model, text in purposes.items() if model in models
        ]
        if members := members if purposes else list(models.values()):
            label = f"steward-{key}"
            group = {"name": name, "app_label": label, "app_url": f"{index}#{label}", "models": members}
            groups.append(group | {"has_module_perms": True})
    return groups


class GroupedIndexMixin(admin.AdminSite):
    """Put it before the other bases of your own `AdminSite`."""

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        if app_label:
            return apps
        return [*grouped(apps, self.name), *(app for app in apps if app["app_label"] not in APPS)]


class GroupedAdminSite(GroupedIndexMixin):
    index_template = "admin/steward/dashboard/index.html"


class GroupedAdminConfig(AdminConfig):
    """Takes the place of "django.contrib.admin" in INSTALLED_APPS."""

    default_site = "agents.admin_site.GroupedAdminSite"
