from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from agents.features.knowledge import rights
from agents.features.knowledge.models import KnowledgeBase
from agents.links import link
from agents.services.access import Actor
from tools.admin.base import admin_page


@dataclass
class Page:
    """A request for one of a base's pages, by someone who may see that base."""

    admin: admin.ModelAdmin
    request: HttpRequest
    base: KnowledgeBase

    @property
    def actor(self) -> Actor:
        return Actor(self.request.user)

    @property
    def may_change(self) -> bool:
        return self.request.user.has_perm(rights.CHANGE)

    def require_editor(self) -> None:
        if not self.may_change:
            raise PermissionDenied

    def render(self, template: str, **context: Any) -> HttpResponse:
        context = {"base": self.base, "may_change": self.may_change, "title": self.base.name} | context
        return admin_page(self.admin, self.request, f"admin/steward/knowledge/{template}.html", **context)

    def go_to(self, name: str, *arguments: Any) -> HttpResponse:
        return redirect(link(self.request, f"admin:steward_knowledgebase_{name}", self.base.pk, *arguments))
