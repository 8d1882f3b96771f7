"""What the admin pages of both apps build on."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _


def admin_page(
    model_admin: admin.ModelAdmin, request: HttpRequest, template: str, /, **context: Any
) -> TemplateResponse:
    """A page of our own, in the frame of the admin site that `model_admin` belongs to."""
    request.current_app = model_admin.admin_site.name
    frame = model_admin.admin_site.each_context(request) | {"opts": model_admin.opts}
    return TemplateResponse(request, template, frame | context)


def is_superuser(request: HttpRequest) -> bool:
    return bool(getattr(request.user, "is_superuser", False))


class KeepsMissing:
    """For a widget. Without its value among the choices, a browser would send another one unasked."""

    choices: Any

    def optgroups(self, name: str, value: list[str], attrs: Any = None) -> Any:
        known = {"", *(str(key) for key, _label in self.choices)}
        self.choices = [*self.choices, *((key, _("%s (missing)") % key) for key in value if key not in known)]
        return super().optgroups(name, value, attrs)  # type: ignore[misc]


class KeepingSelect(KeepsMissing, forms.Select):
    pass


class KeepingCheckboxes(KeepsMissing, forms.CheckboxSelectMultiple):
    pass


class SuperuserWrites:
    """A source lends the site's data or credentials to others, so no permission is enough to edit one."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)
