"""A base's settings, and the way to its other pages."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import global_settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from agents.errors import NotFound
from agents.features.knowledge import rights
from agents.features.knowledge.admin import documents, questions
from agents.features.knowledge.admin.page import Page
from agents.features.knowledge.models import KnowledgeBase
from agents.links import link
from agents.principals import Person
from agents.services.access import Actor
from tools.admin.base import is_superuser
from tools.admin.stale_forms import RefusesStaleForms
from tools.admin.used_by import UsedByAdmin


def _languages() -> list[tuple[str, Any]]:
    named = [(code, _(name)) for code, name in global_settings.LANGUAGES if "-" not in code]
    return sorted([*named, ("zh", _("Chinese"))], key=lambda each: str(each[1]))


class BaseForm(forms.ModelForm):
    editor: Person

    class Meta:
        widgets = {"description": forms.Textarea({"rows": 2, "dir": "auto"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "language" in self.fields:
            choices = dict(_languages())
            choices.setdefault(self.instance.language, self.instance.language)
            self.fields["language"].widget = forms.Select(choices=list(choices.items()))

    def clean(self) -> Any:
        audience, groups = self.cleaned_data.get("audience"), self.cleaned_data.get("groups")
        if audience == "groups" and not groups:
            self.add_error("groups", _("Choose at least one group, or another audience."))
        elif audience and not self.editor.is_in(audience, [group.name for group in groups or ()]):
            self.add_error("groups", _("You are in none of these groups, so you would lock yourself out."))
        return super().clean()


@admin.register(KnowledgeBase)
class KnowledgeBaseAdmin(UsedByAdmin, RefusesStaleForms):
    form = BaseForm
    change_form_template = "admin/steward/knowledge/base_form.html"
    list_display = ["documents_link", "description", "audience", "contents", "embedding_preset"]
    list_display_links = None
    ordering = ["name"]
    list_select_related = ["embedding_preset"]
    filter_horizontal = ["groups"]
    fieldsets = [
        (None, {"fields": ["name", "description", "language"]}),
        (_("Who gets answers from it"), {"fields": ["audience", "groups"]}),
        (_("Search by meaning (optional)"), {"fields": ["embedding_preset", "min_similarity"]}),
    ]

    def get_urls(self) -> list[URLPattern]:
        return [
            self._route("documents/", documents.listing, "documents"),
            self._route("documents/add/", documents.typing, "answer"),
            self._route("documents/<int:key>/", documents.one, "document"),
            self._route("documents/<int:key>/delete/", documents.deleting, "document_delete"),
            self._route("try/", questions.trying, "try"),
            self._route("unanswered/", questions.unanswered, "unanswered"),
            *super().get_urls(),
        ]

    def _route(self, pattern: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
        def guarded(request: HttpRequest, pk: int, **arguments: Any) -> HttpResponse:
            if not self.has_view_permission(request):
                raise PermissionDenied
            request.current_app = self.admin_site.name
            try:
                return view(Page(self, request, rights.get_base(Actor(request.user), pk=pk)), **arguments)
            except NotFound as error:
                raise Http404(error.message) from None

        wrapped = transaction.non_atomic_requests(self.admin_site.admin_view(guarded))
        return path(f"<int:pk>/{pattern}", wrapped, name=f"steward_knowledgebase_{name}")

    def get_queryset(self, request: HttpRequest) -> Any:
        """Whoever edits a base reads it, so they must be in its audience."""
        own = [base.pk for base in rights.bases_for(Person(request.user))]
        failed = Count("documents", filter=Q(documents__status="failed"))
        return (
            super().get_queryset(request).filter(pk__in=own).annotate(held=Count("documents"), failed=failed)
        )

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)  # a new class for each request
        form.editor = Person(request.user)
        return form

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """These say where the rows go, which only a superuser may decide."""
        has_rows = obj and not is_superuser(request) and obj.rows.exists()
        return ["audience", "groups", "embedding_preset"] if has_rows else []

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        response = super().response_add(request, obj, post_url_continue)
        is_plain = (
            "_save" in request.POST and "_popup" not in request.POST and self.has_view_permission(request)
        )
        return (
            redirect(link(request, "admin:steward_knowledgebase_documents", obj.pk)) if is_plain else response
        )

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every passage."""
        held = sum(base.documents.count() for base in objs)
        return (
            list(map(str, objs)),
            {self.opts.verbose_name_plural: len(objs), _("documents"): held},
            set(),
            [],
        )

    @admin.display(description=_("name"), ordering="name")
    def documents_link(self, base: KnowledgeBase) -> str:
        return format_html('<a href="{}/documents/"><strong>{}</strong></a>', base.pk, base.name)

    @admin.display(description=_("documents"))
    def contents(self, base: Any) -> str:
        counts = {"all": base.held, "failed": base.failed}
        return (_("%(all)d, of which %(failed)d failed") if counts["failed"] else "%(all)d") % counts
