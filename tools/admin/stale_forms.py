"""A form that was open while someone else saved must not put the old values back unnoticed.

The page carries a digest of each value that it was opened with. A field is refused if its stored value is not
among them, and the form would replace it. So the second request of a double click passes.
"""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.template.defaultfilters import truncatechars
from django.utils.translation import gettext as _

from tools.plumbing import jsontext

INPUT = "opened_with"


def opened_with(forms: Iterable[Any]) -> str:
    """The value of the hidden input."""
    return " ".join(_digest(form, name) for form in forms for name in _stored_fields(form))


def refuse_stale(form: Any) -> None:
    """The page that shows these errors has fresh digests, so saving again goes through."""
    if not (seen := form.data.get(INPUT)):
        return
    for name in _stored_fields(form):
        if _digest(form, name) not in seen and name in form.changed_data:
            text = _(
                "This was changed to “%s” after you opened the page. Enter that to keep it, or save again to "
                "replace it."
            )
            form.add_error(name, text % truncatechars(_in_words(form, name), 300))


class RefusesStaleForms(admin.ModelAdmin):
    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return _refusing(super().get_form(request, *args, **kwargs))

    def get_formsets_with_inlines(self, request: HttpRequest, obj: Any = None) -> Any:
        for formset, inline in super().get_formsets_with_inlines(request, obj):
            _refusing(formset.form)
            yield formset, inline

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        response: Any = super().render_change_form(request, context, *args, **kwargs)
        if context["original"] is not None:
            rows = [row for each in context["inline_admin_formsets"] for row in each.formset.initial_forms]
            response.context_data |= {
                "page_to_guard": response.resolve_template(response.template_name),
                INPUT: opened_with([context["adminform"].form, *rows]),
            }
            response.template_name = "admin/steward_tools/guarded_form.html"
        return response


def _refusing(form_class: Any) -> Any:
    """The admin makes the class anew for each request."""
    clean = form_class.clean

    def checked(form: Any) -> Any:
        try:
            return clean(form)
        finally:
            refuse_stale(form)

    form_class.clean = checked
    return form_class


def _stored_fields(form: Any) -> list[str]:
    return [name for name in form.fields if name in form.initial and not form[name].is_hidden]


def _digest(form: Any, name: str) -> str:
    return jsontext.digest([str(form.instance.pk), name, sorted(_stored(form, name))])[:10]


def _stored(form: Any, name: str) -> list[str]:
    value = form.fields[name].prepare_value(form.initial[name])
    return list(map(str, value if isinstance(value, list | tuple) else [] if value is None else [value]))


def _in_words(form: Any, name: str) -> str:
    if isinstance(form.initial[name], bool):
        return _("ticked") if form.initial[name] else _("not ticked")
    labels = {str(key): str(label) for key, label in getattr(form.fields[name], "choices", ())}
    return ", ".join(labels.get(value, value) for value in _stored(form, name))
