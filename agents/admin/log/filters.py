"""Filters for lists that may have millions of rows, so no choices are read from those rows."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.accounting.totals import today
from agents.definitions import catalog
from agents.definitions import registry as agent_registry
from agents.feature import features
from agents.models import Agent, Spending
from agents.models.run_totals import RunTotal, ToolTotal
from agents.models.step_kind import shown_calls
from tools import registry as tool_registry

CHOICE_DAYS = 31


def recent_values(model: Any, column: str) -> set[str]:
    rows = model.objects.filter(day__gt=today() - timedelta(days=CHOICE_DAYS))
    return set(rows.values_list(column, flat=True).distinct()) - {""}


def defined_agents() -> set[str]:
    return {*Agent.objects.values_list("name", flat=True), *agent_registry.names()}


def agent_names() -> set[str]:
    return defined_agents() | recent_values(RunTotal, "agent") | recent_values(Spending, "agent")


def tool_names() -> set[str]:
    own = (tool.name for spec in catalog.all_specs() for each in features() for tool in each.tools(spec))
    return {*tool_registry.code_tools(), *own, *recent_values(ToolTotal, "tool")}


def calls_of(tool: str) -> Q:
    return shown_calls() & ~Q(kind="agent") & Q(key=tool)


def pick(label: Any) -> forms.CharField:
    """Looks like a choice, but takes any value, so that a link to an agent of long ago still works."""
    return forms.CharField(label=label, required=False, max_length=200, widget=forms.Select)


def choice(label: Any, choices: Iterable[Any]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=[("", _("Any")), *choices])


class DayField(forms.DateField):
    def __init__(self, label: Any) -> None:
        super().__init__(label=label, required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))

    def validate(self, value: date | None) -> None:
        if value and not 1970 <= value.year < 9999:
            raise ValidationError(self.error_messages["invalid"])


class Filters(forms.Form):
    """A field named in `lookups` narrows the rows by that lookup."""

    lookups: dict[str, str] = {}

    agent = pick(_("Agent"))
    user = forms.CharField(label=_("User"), required=False, max_length=254)
    since = DayField(_("From"))
    until = DayField(_("To"))

    def __init__(self, data: Any) -> None:
        super().__init__(data, label_suffix="")
        self.fields["user"].widget.attrs["placeholder"] = _("Login or email")
        self.offer("agent", agent_names())

    def offer(self, name: str, values: Iterable[str]) -> None:
        choices = sorted({*values, self.data.get(name, "")} - {""})
        self.fields[name].widget.choices = [("", _("Any")), *((value, value) for value in choices)]

    def clean_user(self) -> list[Any]:
        text, users = self.cleaned_data["user"], get_user_model()
        if not text:
            return []
        fields = {users.USERNAME_FIELD, users.get_email_field_name()} & {f.name for f in users._meta.fields}
        matching = Q(*[(f"{field}__iexact", text) for field in fields], _connector=Q.OR)
        if found := list(users._default_manager.filter(matching).values_list("pk", flat=True)[:100]):
            return found
        raise ValidationError(_("No user has this login or email address."))

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", _("This is before the first day."))

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        if not self.is_valid():
            return rows.none()
        given = self.cleaned_data
        return rows.filter(**{lookup: given[name] for name, lookup in self.lookups.items() if given[name]})

    def within_days(self, rows: QuerySet[Any], column: str) -> QuerySet[Any]:
        """By comparing moments, which an index can serve."""
        for name, lookup, days in (("since", "gte", 0), ("until", "lt", 1)):
            if day := self.cleaned_data.get(name):
                zone = timezone.get_current_timezone() if settings.USE_TZ else None
                moment = datetime.combine(day + timedelta(days), time.min, zone)
                rows = rows.filter(**{f"{column}__{lookup}": moment})
        return rows
