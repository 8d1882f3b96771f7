"""The form that starts a bulk run, and the one that changes its cap."""

import uuid
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from agents.errors import StewardError
from agents.features.batches.estimate import Estimate, estimate
from agents.features.batches.selection import writable_fields
from agents.features.records import Record, Source, problems
from agents.services.access import Actor, usable_agents


class CapForm(forms.Form):
    cost = forms.DecimalField(
        label=_("US dollars"),
        required=False,
        min_value=Decimal("0.0001"),
        max_digits=20,
        decimal_places=10,
        widget=forms.NumberInput({"step": "any"}),
    )
    tokens = forms.IntegerField(label=_("Tokens"), required=False, min_value=1, max_value=10**15)


class BatchForm(CapForm):
    token = forms.UUIDField(initial=uuid.uuid4, widget=forms.HiddenInput)
    agent = forms.ChoiceField(label=_("Agent"))
    instruction = forms.CharField(
        label=_("Instruction"), max_length=10_000, widget=forms.Textarea({"rows": 4, "dir": "auto"})
    )
    sent = forms.MultipleChoiceField(error_messages={"required": _("Choose at least one field.")})
    written = forms.MultipleChoiceField(required=False)

    def __init__(self, data: Any, actor: Actor, source: Source, records: Sequence[Record]) -> None:
        super().__init__(data, label_suffix="")
        fields: Any = self.fields
        self.actor, self.records, self.example = actor, records, records[0]
        self.agents = {spec.name: spec for spec in usable_agents(actor)}
        agents = [(name, f"{spec.emoji} {spec.label}") for name, spec in self.agents.items()]
        fields["agent"].choices = [("", _("Choose an agent")), *agents]
        self.offered = [
            (name, capfirst(field.verbose_name), self.example.values.get(name))
            for name, field in source.fields.items()
            if any(name in record.values for record in records)
        ]
        fields["sent"].choices = [(name, label) for name, label, _value in self.offered]
        fields["sent"].initial = [name for name, _label in fields["sent"].choices]
        fields["written"].choices = list(writable_fields(source, records).items())
        for name, label in fields["written"].choices:
            attributes = {"placeholder": name, "aria-label": _("Key for %s") % label}
            fields[f"key_{name}"] = forms.CharField(
                required=False, max_length=200, widget=forms.TextInput(attributes)
            )

    @property
    def targets(self) -> list[tuple[str, str, Any]]:
        """The fields that can be written back: each one's name, label, and input for the output's key."""
        field: Any = self.fields["written"]
        return [(name, label, self[f"key_{name}"]) for name, label in field.choices]

    @property
    def write_back(self) -> dict[str, str]:
        chosen = self.cleaned_data
        return {name: chosen.get(f"key_{name}") or name for name in chosen.get("written", ())}

    def clean(self) -> None:
        agent = self.agents.get(self.cleaned_data.get("agent", ""))
        for problem in problems(self.example.model, self.write_back, agent):
            self.add_error(None, problem)

    def estimate(self) -> Estimate | str:
        """Or why there is none. It needs only the agent, so that it shows while the form is filled in."""
        chosen = self.cleaned_data if self.is_bound else {}
        if not (agent := self.agents.get(chosen.get("agent", ""))):
            return str(_("Choose an agent to see an estimate."))
        instruction, sent = chosen.get("instruction", ""), chosen.get("sent", ())
        try:
            return estimate(self.actor, agent, self.records, instruction, sent, self.write_back)
        except StewardError as error:
            return error.message
