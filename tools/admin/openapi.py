"""Two pages that make HTTP tools from an OpenAPI document: give it, then tick operations."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.contrib.admin.widgets import AdminTextInputWidget
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_variables

from tools.admin.base import admin_page
from tools.admin.secret_fields import SecretFormField
from tools.models import HttpSource, SignIn
from tools.models.remote_sources import validate_name
from tools.openapi import credentials, importing
from tools.openapi.errors import NeedsAudience, Refused
from tools.openapi.operations import Api
from tools.openapi.reading import MAX_BYTES

SALT = "steward.openapi"
SHOWN = 20  # warnings, since messages travel in a cookie


class DocumentForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=importing.MAX_API_NAME,
        validators=[validate_name],
        help_text=_(
            "With shop, you get the group shop and tools such as shop__listOrders. Reuse it to update them."
        ),
    )
    file = forms.FileField(
        label=_("File"), required=False, help_text=_("OpenAPI 2.0, 3.0 or 3.1, in JSON or YAML.")
    )
    address = forms.CharField(label=_("Or its address"), required=False, widget=AdminTextInputWidget)
    base_url = forms.CharField(
        label=_("Base URL"),
        required=False,
        widget=AdminTextInputWidget,
        help_text=_("Only to call another server than the document's. It is remembered for the next import."),
    )

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        if bool(given["file"]) == bool(given["address"]):
            raise forms.ValidationError(_("Give either a file or an address."))
        try:
            source = given["address"] or given["file"].read(MAX_BYTES + 1)
            self.api = importing.read(given["name"], source, given["base_url"])
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        # The next page carries what was read, so that exactly what it showed is saved.
        self.packed = signing.dumps([given["name"], self.api.dumps()], salt=SALT, compress=True)
        if len(self.packed) > 0.9 * (settings.DATA_UPLOAD_MAX_MEMORY_SIZE or float("inf")):
            raise forms.ValidationError(_("This API is too large for this page. Use steward openapi."))


class AccessForm(forms.Form):
    audience = HttpSource._meta.get_field("audience").formfield(
        required=False, help_text=_("Needed only for new tools. Those that exist keep their rules.")
    )
    permission = forms.CharField(
        label=_("Permission"),
        required=False,
        help_text=_("Only with “Holders of a permission”, such as shop.view_order."),
    )
    sign_in = forms.ModelChoiceField(
        SignIn.objects.all(),
        label=_("Sign-in"),
        required=False,
        help_text=_(
            "For OAuth: the ticked tools use it in place of a secret. Leave it empty to keep theirs."
        ),
    )

    def __init__(self, api: Api, *args: Any) -> None:
        super().__init__(*args)
        self.keys = {}
        for index, (key, is_basic) in enumerate(credentials.used_by(api.drafts).items()):
            self.keys[f"secret_{index}"] = key
            self.fields[f"secret_{index}"] = SecretFormField(
                r"^[ -~]*:[ -~]*\Z" if is_basic else r"^[ -~]*\Z",
                label=(_("%s, as USER:PASSWORD") if is_basic else _("Secret for %s")) % key,
                help_text=_(
                    "Stored encrypted in the ticked tools. Leave it empty to keep it, or to enter it later."
                ),
                hint=_("Enter the secret again only to change it."),
                invalid=_("Enter it as the label says, in plain ASCII characters."),
            )


@sensitive_variables()
def import_view(model_admin: admin.ModelAdmin, request: HttpRequest) -> HttpResponse:
    if not model_admin.has_add_permission(request):
        raise PermissionDenied
    if "api" in request.POST:
        try:
            name, text = signing.loads(request.POST["api"], salt=SALT)
        except signing.BadSignature:
            model_admin.message_user(
                request, _("That page has expired. Give the document again."), messages.ERROR
            )
            return redirect(request.path)
        return _save(model_admin, request, name, Api.loads(text))
    form = DocumentForm(request.POST, request.FILES) if request.method == "POST" else DocumentForm()
    if not form.is_valid():
        return _page(model_admin, request, form)
    report = importing.preview(form.cleaned_data["name"], form.api)
    ticked = {index for index, merge in enumerate(report.merges) if not merge.is_new}
    return _page(
        model_admin,
        request,
        AccessForm(form.api),
        api=form.api,
        packed=form.packed,
        report=report,
        ticked=ticked,
    )


@sensitive_variables()
def _save(model_admin: admin.ModelAdmin, request: HttpRequest, name: str, api: Api) -> HttpResponse:
    form, sent = AccessForm(api, request.POST), set(" ".join(request.POST.getlist("operation")).split())
    ticked = {index for index in range(len(api.drafts)) if str(index) in sent}
    if not ticked:
        form.add_error(None, _("Tick at least one operation."))
    if form.is_valid():
        given = form.cleaned_data
        entered = {key: given[field] for field, key in form.keys.items() if given[field]}
        chosen = {api.drafts[index].id for index in ticked}
        access = {key: given[key] for key in ("audience", "permission", "sign_in")}
        try:
            saved = importing.save(name, api, chosen, entered=entered, **access)
            if all(merge.problem for merge in saved.merges):
                raise Refused(_("Nothing was imported. %s") % saved.merges[0].problem)
            _announce(model_admin, request, name, saved)
            return redirect(f"{model_admin.admin_site.name}:steward_tools_httpsource_changelist")
        except Refused as error:
            form.add_error("audience" if isinstance(error, NeedsAudience) else None, str(error))
    report = importing.preview(name, api)
    return _page(
        model_admin, request, form, api=api, packed=request.POST["api"], report=report, ticked=ticked
    )


def _announce(
    model_admin: admin.ModelAdmin, request: HttpRequest, name: str, report: importing.Report
) -> None:
    saved = [merge for merge in report.merges if not merge.problem]
    added, changed = (
        [each for each in saved if each.is_new],
        [each for each in saved if each.changes and not each.is_new],
    )
    for merge in added:
        model_admin.log_addition(request, merge.row, "Imported from OpenAPI.")
    for merge in changed:
        model_admin.log_change(request, merge.row, "; ".join(merge.changes))
    facts = {"name": name, "added": len(added), "changed": len(changed), "all": len(saved)}
    text = _(
        "Imported %(all)d: %(added)d new, %(changed)d changed. To use them, give an agent the group %(name)s."
    )
    model_admin.message_user(request, text % facts)
    for merge in [each for each in report.merges if each.problem][:SHOWN]:
        model_admin.message_user(request, f"{merge.draft.id}: {merge.problem}", messages.WARNING)
    if report.lacking:
        text = _("Some tools cannot be used until you enter these secrets, here or by importing again: %s.")
        model_admin.message_user(request, text % ", ".join(sorted(report.lacking)), messages.WARNING)


def _page(model_admin: admin.ModelAdmin, request: HttpRequest, form: Any, **context: Any) -> HttpResponse:
    shown = AdminForm(form, [(None, {"fields": list(form.fields)})], {})
    template = f"admin/steward_tools/httpsource/{'operations' if context else 'document'}.html"
    return admin_page(
        model_admin, request, template, title=_("Import from OpenAPI"), form=form, shown=shown, **context
    )
