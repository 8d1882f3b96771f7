"""One form for every kind of trigger. A script hides what the chosen event does not use."""

import re
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.admin.utils import flatten_fieldsets
from django.db.models import BLANK_CHOICE_DASH
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from agents.admin.fields import LinesField
from agents.features import records
from agents.features.triggers import checking, cron, rows
from agents.features.triggers.admin.write_back import WriteBackField
from agents.features.triggers.models import EVENTS_OF, MIN_SECRET_CHARS, Trigger
from agents.services.access import Actor, usable_agents
from tools.admin.base import KeepingCheckboxes, KeepingSelect
from tools.admin.model_sources import FilterField
from tools.sources.django_models import catalog

PRESETS = {
    "": _("Other times"),
    "*/15 * * * *": _("Every 15 minutes"),
    "0 * * * *": _("Every hour"),
    "0 8 * * *": _("Every day at 08:00"),
    "0 8 * * 1-5": _("Monday to Friday at 08:00"),
    "0 8 * * 1": _("Every Monday at 08:00"),
    "0 8 1 * *": _("The first of each month at 08:00"),
}
EVENTS_OF_INPUT = EVENTS_OF | {"preset": ("schedule",), "next_times": ("schedule",)}
EVENTS_OF_INPUT |= dict.fromkeys(["given_secret", "replace_secret"], ("request",))


def _like(name: str, kind: Any, **options: Any) -> Any:
    field: Any = Trigger._meta.get_field(name)
    texts = {"label": capfirst(field.verbose_name), "help_text": field.help_text}
    return kind(required=not field.blank, **texts, **options)


class AddressesField(LinesField):
    """As people type them, or paste them from a mail program: `"Lee, Ann" <ann@example.com>`."""

    def to_python(self, value: Any) -> Any:
        found: list[str] = []
        for line in super().to_python(value):
            for entry in re.findall(r'(?:"[^"]*"|[^,;])+', line):
                named = re.fullmatch(r'\s*(?:"[^"]*"\s*|[^<>@]*)<([^<>]+)>\s*', entry)
                words = (named[1] if named else entry).split()
                found += words if all("@" in word for word in words) else [entry.strip()]
        return list(dict.fromkeys(found))


class TriggerForm(forms.ModelForm):
    model = _like("model", forms.ChoiceField, widget=KeepingSelect)
    agent = _like("agent", forms.ChoiceField, widget=KeepingSelect)
    timezone = _like("timezone", forms.ChoiceField, widget=KeepingSelect)
    watch = _like("watch", forms.MultipleChoiceField, widget=KeepingCheckboxes({"class": "st-choices"}))
    fields = _like("fields", forms.MultipleChoiceField, widget=KeepingCheckboxes({"class": "st-choices"}))
    filter = FilterField()
    write_back = _like("write_back", WriteBackField)
    mail_to = _like("mail_to", AddressesField, widget=forms.Textarea({"rows": 2}))
    mail_to.help_text = _("Separate addresses with commas, semicolons or new lines.")
    preset = forms.ChoiceField(label=_("Schedule"), choices=list(PRESETS.items()), required=False)
    given_secret = forms.CharField(
        label=_("The sender's secret"),
        required=False,
        min_length=MIN_SECRET_CHARS,
        max_length=500,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("Only if the sender has made one. Otherwise Steward makes it, and shows it once."),
    )
    replace_secret = forms.BooleanField(
        label=_("Replace the secret"), required=False, help_text=_("The old one stops working at once.")
    )

    request: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.actor, self.shown, inputs = Actor(self.request.user), set[str](), self.fields
        if "event" not in inputs:  # someone may only look
            return
        if "run_as" in inputs:
            self.initial["run_as"] = self.instance.run_as_id if self.instance.pk else self.actor.user.pk
        elif not self.instance.pk:
            self.instance.run_as = self.actor.user
        if not self.instance.pk:
            self.initial["event"] = self.request.GET.get("event", "create")
        agents = [(spec.name, f"{spec.emoji} {spec.label}") for spec in usable_agents(self.actor)]
        # One that is switched off must not keep anyone from switching the trigger off too.
        if self.instance.agent and self.instance.agent not in dict(agents):
            agents.append((self.instance.agent, _("%s (missing)") % self.instance.agent))
        inputs["agent"].choices = [*BLANK_CHOICE_DASH, *agents]
        zones = [(name, name) for name in sorted(cron.zones())]
        inputs["timezone"].choices = [("", _("The site's (%s)") % settings.TIME_ZONE), *zones]
        inputs["message"].widget.attrs |= {"rows": 4, "dir": "auto"}
        inputs["filter"].help_text = _like("filter", forms.Field).help_text
        self._offer_rows()
        for name in inputs.keys() & EVENTS_OF_INPUT.keys() if self.is_bound else ():
            if self.data.get("event") not in EVENTS_OF_INPUT[name]:  # hidden, so its errors could not be seen
                inputs[name].clean = lambda value, name=name: getattr(Trigger(), name, None)

    def _chosen(self, name: str) -> str:
        """The script fetches the page again with these in the address, for the pickers that follow them."""
        source = self.data if self.is_bound else self.request.GET
        return source.get(name, getattr(self.instance, name))

    def _offer_rows(self) -> None:
        models = catalog.offered_models(self.instance.model).items()
        sources = {label: records.Source.for_user(model, self.actor.user) for label, model in models}
        offered = [
            (label, f"{source.opts.app_config.verbose_name} › {capfirst(source.opts.verbose_name_plural)}")
            for label, source in sources.items()
            if source.admin.has_view_or_change_permission(source.request)
        ]
        self.fields["model"].choices = [*BLANK_CHOICE_DASH, *sorted(offered, key=lambda each: each[1])]
        if self._chosen("model") not in dict(offered):
            return
        source = sources[self._chosen("model")]
        model, self.shown = source.admin.model, _shown(source)
        for name, known in (("fields", source.fields), ("watch", rows.own_columns(model))):
            names = [each for each in known if each in self.shown or each in getattr(self.instance, name)]
            self.fields[name].choices = [(each, capfirst(source.fields[each].verbose_name)) for each in names]
        agent, widget = checking.agent_named(self._chosen("agent")), self.fields["write_back"].widget
        writable = records.writable(model).items()
        widget.labels = {name: column.label for name, column in writable if name in self.shown}
        if agent is None or not agent.admits(self.actor.principal):
            widget.keys = []
        elif agent.output_schema:
            widget.keys = list(agent.output_schema.get("properties", ())) or None
        elif not (agent.in_code or agent.steps):
            widget.keys = []

    def clean_filter(self) -> Any:
        given, model = self.cleaned_data["filter"] or {}, self.data.get("model")
        is_new = (given, model) != (self.instance.filter, self.instance.model)
        if is_new and isinstance(given, dict) and not self.actor.is_unrestricted:
            # Whether it fires would tell them what a hidden field holds.
            columns = catalog.columns(known) if (known := catalog.exposable_models().get(model or "")) else {}
            for key in given:
                path = key if key in columns else key.rpartition("__")[0]
                if path in columns and path not in self.shown:
                    raise forms.ValidationError(_("Only a superuser can filter by %s.") % path)
        return given

    def _post_clean(self) -> None:
        trigger = self.instance
        for name in EVENTS_OF.keys() & self.cleaned_data.keys():  # Django keeps what was not sent
            setattr(trigger, name, self.cleaned_data[name])
        super()._post_clean()  # type: ignore[misc]
        for name, text in () if self.errors else checking.problems(trigger):
            if trigger.active or name in self.changed_data:  # one that is broken can still be switched off
                self.add_error(name if name in self.fields else None, text)

    def _update_errors(self, errors: Any) -> None:
        """A field that the form has refused is not also missing."""
        for name in self.errors:
            getattr(errors, "error_dict", {}).pop(name, None)
        super()._update_errors(errors)  # type: ignore[misc]


def _shown(source: "records.Source") -> set[str]:
    """The fields that the admin shows this user, judged by a row where there is one."""
    admin, request = source.admin, source.request
    for record in source.records(list(admin.get_queryset(request).order_by("-pk")[:1])):
        return set(record.values)
    return {*flatten_fieldsets(admin.get_fieldsets(request)), *admin.get_list_display(request)}
