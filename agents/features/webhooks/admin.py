"""Webhooks and their deliveries. They tell of everyone's runs, so only a superuser sees them."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from agents.admin.pages import ReadOnlyAdmin
from agents.admin.programs.new_secrets import NewSecretAdmin
from agents.features.webhooks import delivery
from agents.features.webhooks.models import EVENTS, Webhook, WebhookDelivery, write_secret
from tools import secrets
from tools.admin.base import SuperuserWrites, is_superuser
from tools.plumbing import jsontext


class SuperuserReads:
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)


class WebhookForm(forms.ModelForm):
    events = forms.MultipleChoiceField(
        label=_("Events"),
        choices=list(EVENTS.items()),
        initial=list(EVENTS),
        widget=forms.CheckboxSelectMultiple,
    )
    replace_secret = forms.BooleanField(
        label=_("Replace the secret"),
        required=False,
        help_text=_("The old one stops working at once. Changing the address replaces it too."),
    )


@admin.register(Webhook)
class WebhookAdmin(SuperuserReads, SuperuserWrites, NewSecretAdmin):
    form = WebhookForm
    secret_template = "admin/steward/programs/webhook_secret.html"
    list_display = ["name", "url", "event_names", "active", "undelivered"]
    actions = ["send_test"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["name", "url", "events", "active", *(["replace_secret"] if obj else [])]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Webhook]:
        pending = WebhookDelivery.objects.filter(webhook=OuterRef("pk"), status="pending")
        count = pending.values("webhook").annotate(count=Count("pk")).values("count")
        return super().get_queryset(request).annotate(pending=Subquery(count))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if not obj.secret or {"url", "replace_secret"} & set(form.changed_data):
            obj.secret = secrets.encrypt(self.new_secret(request))
        super().save_model(request, obj, form, change)

    def write_secret(self, random: bytes) -> str:
        return write_secret(random)

    def has_secret(self, obj: Webhook, secret: str) -> bool:
        try:
            return secrets.decrypt(obj.secret) == secret
        except secrets.SecretUnreadable:
            return False

    def secret_title(self, obj: Webhook) -> Any:
        return _("The secret of “%s”") % obj

    @admin.display(description=_("events"))
    def event_names(self, webhook: Webhook) -> str:
        return ", ".join(webhook.events)

    @admin.display(description=_("deliveries"))
    def undelivered(self, webhook: Any) -> str:
        url = reverse("admin:steward_webhookdelivery_changelist", current_app=self.admin_site.name)
        text = _("%d pending") % webhook.pending if webhook.pending else _("Show")
        return format_html('<a href="{}?webhook__id__exact={}">{}</a>', url, webhook.pk, text)

    @admin.action(description=_("Send a test event"), permissions=["change"])
    def send_test(self, request: HttpRequest, webhooks: QuerySet[Webhook]) -> None:
        for webhook in webhooks:
            if webhook.active:
                delivery.send_test(webhook)
                self.message_user(request, _("A test for “%s” is queued: see its deliveries.") % webhook)
            else:
                self.message_user(request, _("“%s” is switched off.") % webhook, messages.WARNING)


@admin.register(WebhookDelivery)
class WebhookDeliveryAdmin(SuperuserReads, ReadOnlyAdmin):
    list_display = ["created_at", "webhook", "event", "status", "attempts", "result", "due_at"]
    list_filter = ["status", "webhook"]
    list_select_related = ["webhook"]
    ordering = ["-created_at"]
    fields = [
        "webhook",
        "event",
        "created_at",
        "status",
        "attempts",
        "attempted_at",
        "result",
        "due_at",
        "body",
    ]
    show_full_result_count = False
    actions = ["resend"]

    @admin.display(description=_("body"))
    def body(self, row: WebhookDelivery) -> str:
        return format_html("<code>{}</code>", jsontext.dumps(row.payload).replace(',"', ', "'))

    @admin.action(description=_("Send again"), permissions=["view"])
    def resend(self, request: HttpRequest, rows: QuerySet[WebhookDelivery]) -> None:
        paused = rows.filter(webhook__active=False).exists()
        self.message_user(request, _("Queued again: %d.") % delivery.queue.start_again(rows))
        if paused:
            text = _("Those for a webhook that is switched off wait until it is switched on.")
            self.message_user(request, text, messages.WARNING)
