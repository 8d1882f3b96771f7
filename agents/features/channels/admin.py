"""Channels, which only a superuser sees, and what became of the messages that they sent."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from agents.admin.log.filters import defined_agents
from agents.admin.pages import ReadOnlyAdmin
from agents.features.channels import troubles
from agents.features.channels.contract import Vendor
from agents.features.channels.models import SECRETS, Channel, ChannelMessage
from agents.links import link
from tools import secrets
from tools.admin.base import KeepingSelect, SuperuserWrites, is_superuser
from tools.admin.secret_fields import SecretFormField
from tools.admin.stale_forms import RefusesStaleForms

OF_A_VENDOR = ["account", *SECRETS, "polls", "template", "template_language"]
LEVELS = {"ok": messages.SUCCESS, "warning": messages.WARNING, "failed": messages.ERROR}


def _secret_field(label: Any) -> SecretFormField:
    return SecretFormField(
        r"^[!-~]*\Z",
        label=label,
        hint=_("Enter it again only to change it."),
        invalid=_("It has no spaces or special characters. Copy it again."),
    )


class ChannelForm(forms.ModelForm):
    agent = forms.ChoiceField(label=_("Agent"), widget=KeepingSelect)
    new_token = _secret_field(_("Token"))
    new_secret = _secret_field(_("Secret"))
    new_verify_token = _secret_field(_("Verify token"))

    class Meta:
        error_messages = {"account": {"invalid": _("This is an id without spaces, and not a phone number.")}}

    class Media:
        css = {"all": ["steward/admin/setup.css"]}
        js = [forms.Script("steward/admin/channel-form.js", type="module")]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = sorted({*defined_agents(), self.instance.agent} - {""})
        self.fields["agent"].choices = [("", "---------"), *zip(names, names, strict=True)]  # type: ignore[attr-defined]

    @property
    def vendor_settings(self) -> dict[str, Any]:
        """For the page's script: the help of each field that a kind uses."""
        stored = _("One is stored. Leave this empty to keep it.")
        return {
            kind: {
                _field_of(name): f"{text} {stored}"
                if name in SECRETS and getattr(self.instance, name)
                else text
                for name, text in vendor.settings.items()
            }
            for kind, vendor in Vendor.known.items()
        }

    def clean(self) -> None:
        """The page hides what other kinds use, so what is left in those fields is dropped."""
        super().clean()
        given, row = self.cleaned_data, self.instance
        vendor = Vendor.known.get(given.get("kind", row.kind), Vendor)
        for name in OF_A_VENDOR:
            field = _field_of(name)
            is_kept = getattr(row, name) and (name != "token" or "base_url" not in self.changed_data)
            if name not in vendor.settings:
                given[field] = False if name == "polls" else ""
            elif name in SECRETS and name in vendor.required and given.get(field) == "" and not is_kept:
                again = _("Enter it again, since the address of the vendor's API has changed.")
                self.add_error(field, again if getattr(row, name) else _("This kind of channel needs it."))


def _field_of(setting: str) -> str:
    return f"new_{setting}" if setting in SECRETS else setting


@admin.register(Channel)
class ChannelAdmin(SuperuserWrites, RefusesStaleForms):
    form = ChannelForm
    change_form_template = "admin/steward/channels/form.html"
    list_display = ["name", "kind", "agent", "active", "last_heard", "problem"]
    fieldsets = [
        (None, {"fields": ["name", "kind", "agent", "site_url", "active"]}),
        (_("From the vendor"), {"fields": [*map(_field_of, OF_A_VENDOR), "base_url"]}),
    ]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)

    @admin.display(description=_("last heard from"), ordering="heard_at")
    def last_heard(self, channel: Channel) -> Any:
        return channel.heard_at

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["kind"] if obj else []

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"site_url": f"{request.scheme}://{request.get_host()}"}

    def get_deleted_objects(self, rows: Any, request: HttpRequest) -> Any:
        """Django would list every message, and ask for a right to delete them that nobody has."""
        note = _("%s, with its links to accounts and its unsent messages. The conversations stay.")
        return [note % row for row in rows], {self.opts.verbose_name_plural: len(rows)}, set(), []

    @method_decorator([sensitive_post_parameters(), sensitive_variables()])
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().changeform_view(request, *args, **kwargs)

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        if stored := context["original"] and Channel.objects.get(pk=context["original"].pk):
            stored.heard_through = stored.heard_through or f"{request.scheme}://{request.get_host()}"
            try:
                context |= {"stored": stored, "verify_token": secrets.decrypt(stored.verify_token)}
            except secrets.SecretUnreadable:
                context["stored"] = stored
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        for name in SECRETS:
            if given := form.cleaned_data[_field_of(name)]:
                setattr(obj, name, secrets.encrypt(given))
        problem = obj.problem if "_test" in request.POST and not form.has_changed() else ""
        super().save_model(request, obj, form, change)
        obj.problem = problem
        if change and "name" in form.changed_data:
            self.message_user(
                request, _("The address has changed with the name: %s") % obj.address, messages.WARNING
            )
        # A vendor can be slow, and no transaction should wait for it.
        transaction.on_commit(partial(self._connect, request, obj))

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        """Its page has the address to give the vendor."""
        return redirect(link(request, "admin:steward_channel_change", obj.pk))

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        return (
            self.response_add(request, obj)
            if "_test" in request.POST
            else super().response_change(request, obj)
        )

    def _connect(self, request: HttpRequest, channel: Channel) -> None:
        for finding in dict.fromkeys(troubles.findings(channel, connect=True)):
            self.message_user(request, finding.text, LEVELS[finding.level])


class TroubleFilter(admin.SimpleListFilter):
    title, parameter_name = _("delivery"), "trouble"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return [("1", _("Did not reach the customer"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(troubles.IN_TROUBLE) if self.value() else queryset


@admin.register(ChannelMessage)
class ChannelMessageAdmin(ReadOnlyAdmin):
    """It shows no text: staff read a conversation only in the log or in a hand-over."""

    list_display = ["created_at", "to", "about", "outcome", "see"]
    fields = ["created_at", "channel", "sender", "about", "fate", "result"]
    list_display_links = None
    list_filter = [TroubleFilter, "channel"]
    list_select_related = ["channel", "sender"]
    ordering = ["-pk"]
    show_full_result_count = False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return troubles.may_see_messages(request)

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        """Django lets any column be probed by the address, and so the text."""
        return lookup in ("trouble", "channel__id__exact")

    def get_list_display(self, request: HttpRequest) -> Any:
        return [
            name for name in self.list_display if name != "see" or request.user.has_perm("steward.view_run")
        ]

    # Django does not wrap a relation's column, and the list must fit a laptop.
    @admin.display(description=_("to"))
    def to(self, message: ChannelMessage) -> str:
        return format_html("<bdi>{}</bdi><br>{}", message.sender, message.channel)

    @admin.display(description=_("outcome"), ordering="fate")
    def outcome(self, message: ChannelMessage) -> str:
        return format_html("{}<br>{}", message.get_fate_display(), message.result)

    @admin.display(description=_("log"))
    def see(self, message: ChannelMessage) -> str:
        runs = reverse("admin:steward_run_changelist", current_app=self.admin_site.name)
        row = format_html('<a href="{}?conversation={}">{}</a>', runs, message.conversation_id, _("Its runs"))
        return row if message.conversation_id else ""
