"""The form that starts a test run, or two to compare."""

import contextlib
from typing import Any

from django import forms
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from agents.features.evals.models import EvalCase
from agents.features.evals.suites import Plan
from agents.models import Preset
from agents.models.version import Draft, Version

RECENT_VERSIONS = 50


class StartForm(forms.Form):
    version = forms.ChoiceField(label=_("Version"))
    preset = forms.ChoiceField(label=_("Preset"), required=False)
    case = forms.ChoiceField(label=_("Cases"), required=False)
    against_version = forms.ChoiceField(label=_("Other version"), required=False)
    against_preset = forms.ChoiceField(label=_("Other preset"), required=False)
    repeat = forms.IntegerField(label=_("Repeats"), min_value=1, max_value=100, initial=1)
    parallel = forms.IntegerField(label=_("Cases at once"), min_value=1, max_value=50, initial=Plan.parallel)
    judge_preset = forms.ChoiceField(label=_("Judge's preset"), required=False)
    live_as = forms.CharField(label=_("Run live as (login)"), required=False, max_length=254)

    def __init__(self, agent: str, posted: Any, initial: dict[str, Any], *, may_run_live: bool) -> None:
        super().__init__(posted, initial=initial, label_suffix="")
        if not may_run_live:
            del self.fields["live_as"]
        self.agent = agent
        numbers = Version.objects.filter(subject=agent).values_list("number", flat=True)[:RECENT_VERSIONS]
        versions: list[Any] = [("published", _("Published"))]
        versions += [("draft", _("Draft"))] * Draft.objects.filter(agent__name=agent).exists()
        versions += [(str(number), _("Version %d") % number) for number in numbers]
        presets = [(key, key) for key in Preset.objects.order_by("key").values_list("key", flat=True)]
        cases = dict(EvalCase.objects.filter(agent=agent).values_list("name", "active"))
        self.has_cases = bool(cases)
        choices: dict[str, list[Any]] = {
            "version": versions,
            "preset": [("", _("The agent's own")), *presets],
            "case": [("", _("All that are active (%d)") % sum(cases.values())), *((n, n) for n in cases)],
            "against_version": [("", "---------"), *versions],
            "against_preset": [("", "---------"), *presets],
            "judge_preset": [("", _("The active preset")), *presets],
        }
        for name, field in dict[str, Any](self.fields).items():
            if name in choices:
                field.choices = choices[name]

    def clean_live_as(self) -> Any:
        if not (name := self.cleaned_data["live_as"]):
            return None
        model = get_user_model()
        with contextlib.suppress(model.DoesNotExist, ValidationError, ValueError):
            if (user := model._default_manager.get_by_natural_key(name)).is_active:
                return user
        raise ValidationError(_("There is no active user with this login."))

    def groups(self) -> list[tuple[Any, list[forms.BoundField]]]:
        names = [
            (_("What to test"), ["version", "preset", "case"]),
            (_("Compare side by side with"), ["against_version", "against_preset"]),
            (_("How"), ["repeat", "parallel", "judge_preset", "live_as"]),
        ]
        return [(title, [self[name] for name in group if name in self.fields]) for title, group in names]

    def plans(self) -> list[Plan]:
        values = dict(self.cleaned_data)
        case, other = values.pop("case"), (values.pop("against_version"), values.pop("against_preset"))
        if user := values.pop("live_as", None):
            values |= {"user": user, "live": True}
        return Plan(agent=self.agent, cases=[case] if case else [], **values).against(*other)
