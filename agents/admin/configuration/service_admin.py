"""An admin page whose form is saved by a service, which may refuse it."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin import helpers
from django.contrib.admin.options import IS_POPUP_VAR, TO_FIELD_VAR
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_protect

from agents.errors import Forbidden, StewardError
from agents.services.access import Actor


def reason_against(check: Callable[..., None], *arguments: Any, **options: Any) -> str:
    try:
        check(*arguments, **options)
    except Forbidden as refusal:
        return refusal.message
    return ""


class ServiceForm(forms.Form):
    """Its fields are named as the service's keys, and `initial` holds what is stored."""

    def value(self, name: str) -> Any:
        """Browsers change line ends and forms trim text. Neither is an edit."""
        entered, stored = self.cleaned_data[name], self.initial.get(name)
        if not isinstance(entered, str):
            return entered
        entered = entered.replace("\r\n", "\n")
        unchanged = isinstance(stored, str) and stored.replace("\r\n", "\n").strip() == entered
        return stored if unchanged else entered

    def refuse(self, error: ValidationError | StewardError) -> None:
        if isinstance(error, StewardError):
            self.add_error(None, error.message)
            return
        for name, errors in error.update_error_dict({}).items():
            self.add_error(name if name in self.fields else None, ValidationError(errors))


class ServiceAdmin(admin.ModelAdmin):
    change_form_template = "admin/steward/configuration/change_form.html"
    actions = None  # Django's bulk delete would go round the service

    class Media:
        css = {"all": ["steward/admin/configuration.css"]}

    def build_form(self, request: HttpRequest, obj: Any, data: Any) -> ServiceForm:
        raise NotImplementedError

    def require_editor(self, actor: Actor, obj: Any) -> None:
        raise NotImplementedError

    def store(self, request: HttpRequest, form: Any, obj: Any) -> HttpResponse:
        raise NotImplementedError

    def page_context(self, request: HttpRequest, form: Any, obj: Any) -> dict[str, Any]:
        return {}

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        permitted = super().has_change_permission(request, obj)
        return permitted and not (obj and reason_against(self.require_editor, Actor(request.user), obj))

    def has_view_or_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_view_permission(request, obj)  # which the change permission includes

    @method_decorator(csrf_protect)
    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        if not (self.has_view_permission(request) if object_id else self.has_add_permission(request)):
            raise PermissionDenied
        to_field = request.POST.get(TO_FIELD_VAR, request.GET.get(TO_FIELD_VAR))
        if to_field and not self.to_field_allowed(request, to_field):
            raise PermissionDenied
        obj = self.get_object(request, unquote(object_id), to_field) if object_id else None
        if object_id and obj is None:
            raise Http404
        form = self.build_form(request, obj, request.POST if request.method == "POST" else None)
        obstacle = reason_against(self.require_editor, Actor(request.user), obj) if obj else ""
        if obstacle and form.is_bound:
            raise PermissionDenied(obstacle)
        if form.is_valid():
            try:
                return self.store(request, form, obj)
            except (ValidationError, StewardError) as error:
                form.refuse(error)
        for field in form.fields.values():
            field.disabled = field.disabled or bool(obstacle)
        title = _("Add %s") if obj is None else _("View %s") if obstacle else _("Change %s")
        context = {
            **self.admin_site.each_context(request),
            "title": title % self.opts.verbose_name,
            "adminform": helpers.AdminForm(form, self.get_fieldsets(request, obj), {}, model_admin=self),  # type: ignore[arg-type]
            "object_id": object_id,
            "original": obj,
            "is_popup": IS_POPUP_VAR in request.POST or IS_POPUP_VAR in request.GET,
            "to_field": to_field,
            "media": self.media + form.media,
            "inline_admin_formsets": [],
            "errors": helpers.AdminErrorList(form, []),  # type: ignore[arg-type]
            "obstacle": obstacle,
            **self.page_context(request, form, obj),
            **(extra_context or {}),
        }
        return self.render_change_form(request, context, not obj, bool(obj), form_url, obj)

    def respond_saved(self, request: HttpRequest, form: Any, saved: Any, added: bool) -> HttpResponse:
        message = self.construct_change_message(request, form, None, added)
        (self.log_addition if added else self.log_change)(request, saved, message)
        return (self.response_add if added else self.response_change)(request, saved)
