from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Page, Paginator
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from tools.admin.remote_sources import CREDENTIALS, RemoteSourceAdmin, SourceInline
from tools.admin.sign_ins import ask_to_connect
from tools.contract import NotConnected, ToolError
from tools.models.mcp_servers import McpServer, McpTool
from tools.plumbing import jsontext

TOOLS_PER_PAGE = 50  # each has eight fields, and Django accepts 1,000 in one form


class ReviewForm(forms.ModelForm):
    seen = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen"] = self.instance.fingerprint

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("seen") != self.instance.fingerprint:
            raise forms.ValidationError(_("This tool changed while the page was open. Open the page again."))


class ToolPages(forms.BaseInlineFormSet):
    """A page of tools is shown. What is posted names its own rows, wherever they stand by then."""

    number: str | None = None

    @cached_property
    def page(self) -> Page[McpTool]:
        return Paginator(super().get_queryset(), TOOLS_PER_PAGE).get_page(self.number)

    def get_queryset(self) -> Any:
        return super().get_queryset() if self.is_bound else self.page


class ToolInline(SourceInline):
    model = McpTool
    form = ReviewForm
    formset = ToolPages
    template = "admin/steward_tools/mcpserver/tools.html"  # stacked, as a table would not fit on a phone
    can_delete = False
    classes = ["steward-mcp-tools"]
    fields = ["tool", "enabled", "effect", "approval", "trusted", "outbound"]
    readonly_fields = ["tool"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*self.fields, "seen"] if self.has_change_permission(request, obj) else self.fields

    def get_queryset(self, request: HttpRequest) -> QuerySet[McpTool]:
        """Those that need review again come first."""
        rows = super().get_queryset(request).select_related("server")
        return rows.alias(is_settled=Q(reviewed_definition__isnull=True)).order_by("is_settled", "name")

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        formset: Any = super().get_formset(request, obj, **kwargs)
        formset.number = request.GET.get("tools_page")  # the class is made anew for each request
        return formset

    @admin.display(description=_("tool"))
    def tool(self, row: McpTool) -> str:
        if row.pk is None:
            return ""
        context = {
            "row": row,
            "definition": jsontext.dumps(row.definition, indent=2),
            "reviewed": row.reviewed_definition and jsontext.dumps(row.reviewed_definition, indent=2),
        }
        return render_to_string("admin/steward_tools/mcpserver/tool.html", context)


@admin.register(McpServer)
class McpServerAdmin(RemoteSourceAdmin):
    actions = ["refresh"]
    fieldsets = [
        (None, {"fields": ["name", "url", "active", "timeout_seconds"]}),
        (_("Access"), {"fields": ["audience", "permission", "approver_permission"]}),
        CREDENTIALS,
        (
            _("Tools"),
            {
                "fields": ["listed_at", "last_error"],
                "description": _("Saving lists the server's tools. Read each one before you enable it."),
            },
        ),
    ]
    list_display = ["name", "url", "audience", "enabled_tools", "changed_tools", "last_error", "active"]
    readonly_fields = ["stored_secrets", "listed_at", "last_error"]

    def get_inlines(self, request: HttpRequest, obj: Any = None) -> Any:
        return [ToolInline] if obj else []

    def get_queryset(self, request: HttpRequest) -> QuerySet[McpServer]:
        counts = {
            "tool_count": Count("tools", filter=Q(tools__offered=True)),
            "enabled_count": Count("tools", filter=Q(tools__offered=True, tools__enabled=True)),
            "changed_count": Count("tools", filter=Q(tools__reviewed_definition__isnull=False)),
        }
        return super().get_queryset(request).annotate(**counts).order_by("name")

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if form.instance.active:
            self._refresh_after_commit(request, form.instance)

    @admin.action(description=_("Refresh the tools of the selected servers"), permissions=["change"])
    def refresh(self, request: HttpRequest, queryset: QuerySet[McpServer]) -> None:
        for server in queryset:
            self._refresh_after_commit(request, server)

    @admin.display(description=_("enabled tools"))
    def enabled_tools(self, server: Any) -> str:
        return f"{server.enabled_count} / {server.tool_count}"

    @admin.display(description=_("need review again"))
    def changed_tools(self, server: Any) -> int:
        return int(server.changed_count)

    def _refresh_after_commit(self, request: HttpRequest, server: McpServer) -> None:
        """No transaction stays open while we wait for a server."""

        def refresh() -> None:
            try:
                server.refresh_tools(request.user)
            except NotConnected as error:
                self.message_user(request, ask_to_connect(*error.account), messages.WARNING)
                return
            except ToolError as error:
                text, level = _("Could not list the tools of “%(name)s”. %(detail)s"), messages.ERROR
                detail = str(error)
            else:
                changed = server.tools.filter(reviewed_definition__isnull=False)
                detail = ", ".join(changed.values_list("name", flat=True))
                text, level = _("Listed the tools of “%(name)s”. Open it to enable them."), messages.INFO
                if detail:
                    text = _("“%(name)s” changed these tools, which are off until reviewed: %(detail)s.")
                    level = messages.WARNING
            self.message_user(request, text % {"name": server, "detail": detail}, level)
            if level != messages.ERROR and server.last_error:
                self.message_user(request, server.last_error, messages.WARNING)

        transaction.on_commit(refresh, using=server._state.db)
