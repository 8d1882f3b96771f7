"""The pages that list versions, show what each changed and restore one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.configuration.differences import Setting, differences, listing
from agents.admin.configuration.service_admin import ServiceAdmin, ServiceForm
from agents.errors import StewardError
from agents.models import MasterPrompt
from agents.models.version import MASTER_PROMPT, Version
from agents.services.access import READ_LOGS, Actor
from agents.services.configuration import versions
from tools.admin.base import admin_page

PER_PAGE = 20


class VersionedForm(ServiceForm):
    seen = forms.IntegerField(widget=forms.HiddenInput, min_value=0, max_value=10**9, required=False)
    note = forms.CharField(
        label=_("What changed, and why"),
        help_text=_("Optional. It is kept with the version."),
        max_length=200,
        required=False,
    )

    def catch_up(self, **fields: Any) -> None:
        """After a conflict has been shown, the next save is deliberate."""
        self.data = self.data.copy()  # type: ignore[attr-defined]
        for name, value in fields.items():
            self.data[name] = value


class VersionedAdmin(ServiceAdmin):
    def subject_of(self, obj: Any) -> str:
        return str(obj.name)

    def object_for(self, subject: str) -> Any:
        return self.model.objects.filter(name=subject).first()

    def url(self, page: str, *arguments: Any) -> str:
        name = f"admin:steward_{self.opts.model_name}_{page}"
        return reverse(name, args=arguments, current_app=self.admin_site.name)

    def route(self, pattern: str, view: Any, page: str) -> URLPattern:
        return path(pattern, self.admin_site.admin_view(view), name=f"steward_{self.opts.model_name}_{page}")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("versions/<slug:subject>/", self.versions_view, "versions"),
            self.route("versions/<slug:subject>/<int:number>/", self.version_view, "version"),
            self.route(
                "versions/<slug:subject>/<int:number>/restore/", require_POST(self.restore), "restore"
            ),
            *super().get_urls(),
        ]

    def render_page(self, request: HttpRequest, name: str, /, **context: Any) -> HttpResponse:
        template = f"admin/steward/configuration/{name}.html"
        return admin_page(self, request, template, media=self.media, **context)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        obj = self.get_object(request, object_id)
        if obj is None or not self.has_view_permission(request):
            raise Http404
        return redirect(self.url("versions", self.subject_of(obj)))

    def versions_view(self, request: HttpRequest, subject: str) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        kept = self._versions(subject)
        page = Paginator(kept, PER_PAGE).get_page(request.GET.get("page"))
        rows = list(kept[max(page.start_index() - 1, 0) : page.end_index() + 1])
        entries = [
            {"version": version, "changes": self._changes(earlier, version)}
            for version, earlier in zip(rows, [*rows[1:], None], strict=False)
        ]
        context = self._context(request, subject) | {"page": page, "entries": entries[:PER_PAGE]}
        return self.render_page(request, "versions", title=_("Versions of %s") % context["name"], **context)

    def version_view(self, request: HttpRequest, subject: str, number: int) -> HttpResponse:
        # Whoever reads a run's log sees its prompt there, and follows a link to here.
        if not (self.has_view_permission(request) or request.user.has_perm(READ_LOGS)):
            raise PermissionDenied
        kept = self._versions(subject)
        version, context = get_object_or_404(kept, number=number), self._context(request, subject)
        return self.render_page(
            request,
            "version",
            title=_("Version %(number)d of %(name)s") % {"number": number, "name": context["name"]},
            version=version,
            changes=self._changes(kept.filter(number__lt=number).first(), version),
            restoring=self._changes(kept.first(), version),
            settings=listing(self.model, version.values),
            **context,
        )

    def restore(self, request: HttpRequest, subject: str, number: int) -> HttpResponse:
        version = get_object_or_404(self._versions(subject), number=number)
        form = VersionedForm(request.POST)
        seen = form.cleaned_data["seen"] if form.is_valid() else None
        try:
            versions.restore(Actor(request.user), version, seen=seen)
        except ValidationError as error:
            self.message_user(request, " ".join(error.messages), messages.ERROR)
            if subject != MASTER_PROMPT:
                return self._restore_in_form(request, version)
        except StewardError as error:
            self.message_user(request, error.message, messages.ERROR)
        else:
            self.message_user(request, _("Version %d is restored, and is live.") % number, messages.SUCCESS)
        return redirect(self.url("versions", subject))

    def _restore_in_form(self, request: HttpRequest, version: Version) -> HttpResponse:
        """Otherwise a version that names something deleted could never come back."""
        text = _("Nothing is restored yet. The form holds version %d: correct it, and save.")
        self.message_user(request, text % version.number, messages.WARNING)
        address = self.restoring_page(request, version, self.object_for(version.subject))
        return redirect(f"{address}?restore={version.pk}")

    def restoring_page(self, request: HttpRequest, version: Version, obj: Any) -> str:
        raise NotImplementedError

    def values_to_restore(self, request: HttpRequest, obj: Any) -> dict[str, Any]:
        key = request.GET.get("restore", "")
        if not key:
            return {}
        if not self.has_view_permission(request):
            raise PermissionDenied
        kept = self._versions(self.subject_of(obj)) if obj else Version.objects.exclude(subject=MASTER_PROMPT)
        if not (key.isdecimal() and len(key) < 18):
            raise Http404
        version = get_object_or_404(kept, pk=key)
        return version.values | {"note": _("Restored version %d") % version.number}

    def attempt(self, request: HttpRequest, act: Any, done: Any) -> None:
        try:
            act(Actor(request.user))
        except ValidationError as error:
            self.message_user(request, " ".join(error.messages), messages.ERROR)
        except StewardError as error:
            self.message_user(request, error.message, messages.ERROR)
        else:
            self.message_user(request, done, messages.SUCCESS)

    def page_context(self, request: HttpRequest, form: Any, obj: Any) -> dict[str, Any]:
        """If someone else saved while this form was open, what they changed."""
        seen = getattr(form, "cleaned_data", {}).get("seen")
        if obj is None or seen is None:
            return {}
        kept = self._versions(self.subject_of(obj))
        latest = kept.first()
        if latest is None or latest.number == seen:
            return {}
        form.catch_up(seen=latest.number)
        return {"rival": latest, "rival_changes": self._changes(kept.filter(number=seen).first(), latest)}

    def _versions(self, subject: str) -> Any:
        if (subject == MASTER_PROMPT) != (self.model is MasterPrompt):
            raise Http404
        return Version.objects.filter(subject=subject).select_related("author")

    def _changes(self, earlier: Version | None, version: Version) -> list[Setting] | None:
        return differences(self.model, earlier.values, version.values) if earlier else None

    def _context(self, request: HttpRequest, subject: str) -> dict[str, Any]:
        obj, latest = self.object_for(subject), Version.latest_number(subject)
        if not (obj or latest):
            raise Http404
        return {
            "subject": subject,
            "original": obj,
            "name": str(obj or subject),
            "latest": latest,
            "live": latest if obj else None,
            "can_list": self.has_view_permission(request),
            "can_restore": self.has_change_permission(request, obj)
            if obj
            else self.has_add_permission(request),
        }
