"""The list and the form. Someone who is no superuser can change only the triggers that run as them."""

import base64
from itertools import islice
from typing import Any

from django.contrib import admin
from django.contrib.admin.widgets import ForeignKeyRawIdWidget
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern, path, reverse
from django.utils import dateformat, timezone
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from agents.admin.programs.new_secrets import NewSecretAdmin
from agents.features.triggers import by_hand, checking, cron, signatures
from agents.features.triggers.admin import firings
from agents.features.triggers.admin.form import EVENTS_OF_INPUT, TriggerForm
from agents.features.triggers.models import Firing, Trigger
from agents.services.access import Actor
from tools import secrets
from tools.admin.base import is_superuser
from tools.plumbing import jsontext

MOST_USERS_LISTED = 200


@admin.register(Trigger)
class TriggerAdmin(NewSecretAdmin):
    form = TriggerForm
    change_form_template = "admin/steward/triggers/form.html"
    secret_template = "admin/steward/triggers/secret.html"
    list_display = ["name", "occasion", "agent", "run_as", "state"]
    list_select_related = ["run_as"]
    list_filter = ["event", "active"]
    search_fields = ["name", "agent", "model"]
    radio_fields = {"event": admin.VERTICAL}

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        return [
            path("times/", guard(self.times_view), name="steward_trigger_times"),
            path("<int:pk>/firings/", guard(firings.view), {"admin": self}, name="steward_trigger_firings"),
            *super().get_urls(),
        ]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request) and _is_theirs(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request) and _is_theirs(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django does not see the firings, which a receiver clears away."""
        listed, counts, *rest = super().get_deleted_objects(objs, request)
        own = Firing.objects.filter(trigger__in=[each.pk for each in objs])
        lost = {
            _("firings that have not started"): own.filter(outcome="waiting").count(),
            _("runs under way, which are cancelled"): own.filter(
                run__isnull=False, run__finished_at=None
            ).count(),
        }
        return listed, counts | {name: count for name, count in lost.items() if count}, *rest

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        groups: dict[Any, list[str]] = {
            None: ["name", "active", "event", "model", "watch", "filter", "preset", "schedule", "timezone"],
            _("What runs"): ["agent", "message", "fields", "run_as"],
            _("What follows"): ["write_back", "mail_to"],
            _("Its own budget"): ["budget_cost", "budget_tokens", "budget_period"],
        }
        groups[None] += ["next_times", "given_secret", *["replace_secret"] * bool(obj and obj.secret)]
        if obj and not self.has_change_permission(request, obj):
            others = {name for name in EVENTS_OF_INPUT if not getattr(obj, name, None)}
            groups = {
                title: [name for name in names if name not in others] for title, names in groups.items()
            }
        return [(title, {"fields": names}) for title, names in groups.items()]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["next_times", *([] if is_superuser(request) else ["run_as"])]

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)
        form.request = request
        if "run_as" in form.base_fields:  # its cross looks as if it cleared the choice, and deletes the user
            form.base_fields["run_as"].widget.can_delete_related = False
        return form

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if get_user_model()._default_manager.all()[MOST_USERS_LISTED:].exists():
            kwargs["widget"] = ForeignKeyRawIdWidget(db_field.remote_field, self.admin_site)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    @method_decorator([sensitive_post_parameters(), sensitive_variables()])
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().changeform_view(request, *args, **kwargs)

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        context["events_of"] = jsontext.dumps(EVENTS_OF_INPUT)
        return super().render_change_form(request, context, *args, **kwargs)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Trigger:
        trigger, chosen = super().save_form(request, form, change), form.cleaned_data
        trigger.owner = trigger.owner or request.user
        if trigger.event != "request":
            trigger.secret = ""
        elif chosen["given_secret"] or chosen.get("replace_secret") or not trigger.secret:
            trigger.secret = secrets.encrypt(chosen["given_secret"] or self.new_secret(request))
        return trigger

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        if self._made_secret(request, obj):
            return super().response_add(request, obj, *args, **kwargs)
        return admin.ModelAdmin.response_add(self, request, obj, *args, **kwargs)

    def write_secret(self, random: bytes) -> str:
        return signatures.PREFIX + base64.b64encode(random).decode()

    def has_secret(self, obj: Trigger, secret: str) -> bool:
        return checking.secret_of(obj) == secret

    def secret_title(self, obj: Trigger) -> Any:
        return _("The secret of “%s”") % obj

    def times_view(self, request: HttpRequest) -> HttpResponse:
        line, zone = request.GET.get("schedule", "")[:200], request.GET.get("timezone", "")
        try:
            cron.validate_line(line)
            if zone:
                cron.validate_zone(zone)
        except ValidationError as error:
            return JsonResponse({"lines": error.messages})
        times = (each.astimezone(cron.zone_named(zone)) for each in cron.times(line, zone, timezone.now()))
        return JsonResponse(
            {"lines": [f"{dateformat.format(each, 'D j M Y, H:i')} {each:%Z}" for each in islice(times, 5)]}
        )

    @admin.display(description=_("next five times"))
    def next_times(self, trigger: Trigger) -> str:
        url = reverse("admin:steward_trigger_times", current_app=self.admin_site.name)
        return format_html('<ul id="steward-times" data-url="{}" aria-live="polite"></ul>', url)

    @admin.display(description=_("when"))
    def occasion(self, trigger: Trigger) -> str:
        detail = trigger.model or f"{trigger.schedule} {trigger.timezone}".strip()
        return ": ".join(filter(None, [trigger.get_event_display(), detail]))

    @admin.display(description=_("firings"))
    def state(self, trigger: Trigger) -> str:
        url = reverse("admin:steward_trigger_firings", args=[trigger.pk], current_app=self.admin_site.name)
        on = _("No secret") if trigger.event == "request" and not trigger.secret else _("On")
        state = _("Off") if not trigger.active else _("Paused") if trigger.paused else on
        return format_html('{} · <a href="{}">{}</a>', state, url, _("Firings"))


def _is_theirs(request: HttpRequest, trigger: Trigger | None) -> bool:
    return trigger is None or by_hand.acts_for(Actor(request.user), trigger.run_as_id)
