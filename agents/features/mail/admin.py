from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import get_script_prefix
from django.utils.translation import gettext_lazy as _

from agents.features.mail.models import Mail, MailSetting
from agents.links import link
from tools.admin.base import is_superuser


@admin.register(MailSetting)
class MailSettingAdmin(admin.ModelAdmin):
    """One page for the one row, whether or not it is stored yet."""

    fields = ["active", "site_address", "pause_minutes", "latest"]
    readonly_fields = ["latest"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)

    has_change_permission = has_view_permission

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_delete_permission = has_add_permission

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> MailSetting:
        return MailSetting.objects.first() or MailSetting(
            site_address=request.build_absolute_uri(get_script_prefix())
        )

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not is_superuser(request):
            raise PermissionDenied
        context = {"title": _("Mail to approvers"), "subtitle": None, "show_save_and_continue": False}
        return self.changeform_view(request, "1", extra_context=context)

    def response_change(self, request: HttpRequest, obj: MailSetting) -> HttpResponse:
        self.message_user(
            request, _("Mail to approvers is on.") if obj.active else _("Mail to approvers is off.")
        )
        return redirect(link(request, "admin:steward_mailsetting_changelist"))

    @admin.display(description=_("latest mails"))
    def latest(self, setting: MailSetting) -> str:
        mails = Mail.objects.select_related("user").order_by("-pk")[:20]
        return render_to_string("admin/steward/mail/latest.html", {"mails": mails})
