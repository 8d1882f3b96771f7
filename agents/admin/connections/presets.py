from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AdminTextareaWidget
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.admin.connections.base import ConnectionAdmin
from agents.definitions.configuration import PRICES
from agents.models import Preset
from agents.models.money import money_text
from agents.services.access import Actor
from agents.services.configuration.providers import activate_preset, bundled_prices, check_preset, preset_uses
from tools.admin.used_by import UsedByAdmin


def _price(amount: Decimal) -> str:
    """Never rounded, unlike a cost."""
    return f"${amount:.2f}" if amount == round(amount, 2) else f"${money_text(amount)}"


class PresetForm(forms.ModelForm):
    class Meta:
        widgets = {"parameters": AdminTextareaWidget({"rows": 3})}
        help_texts = {
            "model": _("As the provider spells it. The connection test lists the names."),
            "active": _("Agents that name no preset use the active one. Exactly one is active."),
            "vision": _("If off, an attached image is refused with a message."),
            "parameters": _('Sent with every request, for example {"reasoning_effort": "low"}.'),
            "cached_input_price": _("If empty, cached tokens cost as much as other input."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update({name: money_text(getattr(self.instance, name)) for name in PRICES})
        if fallback := self.fields.get("fallback"):
            fallback.queryset = Preset.objects.exclude(pk=self.instance.pk)  # type: ignore[attr-defined]

    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        try:
            check_preset(self.instance)
        except ValidationError as error:
            self.add_error(None, error)


@admin.register(Preset)
class PresetAdmin(UsedByAdmin, ConnectionAdmin):
    form = PresetForm
    list_display = ["key", "active", "provider", "model", "fallback", "price"]
    list_select_related = ["provider", "fallback"]
    search_fields = ["key", "model"]
    readonly_fields = ["bundled_price"]
    actions = ["activate"]
    fieldsets = [
        (None, {"fields": ["key", "provider", "model", "active", "fallback"]}),
        (
            _("Requests"),
            {"fields": ["context_window", "max_output_tokens", "vision", "stream", "parameters"]},
        ),
        (
            _("Prices, in US dollars per million tokens"),
            {
                "fields": ["bundled_price", *PRICES],
                "description": _("Leave them empty to use the bundled price. Budgets in money need a price."),
            },
        ),
    ]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        deleted, counts, lacking, protected = super().get_deleted_objects(objs, request)
        uses = [f"{preset}: {use}" for preset in objs for use in preset_uses(preset)]
        return deleted, counts, lacking, [*protected, *uses]

    @admin.action(description=_("Make the selected preset active"), permissions=["change"])
    def activate(self, request: HttpRequest, queryset: QuerySet[Preset]) -> None:
        if len(queryset) != 1:
            self.message_user(request, _("Select one preset: only one can be active."), messages.ERROR)
            return
        activate_preset(Actor(request.user), queryset[0])
        self.log_change(request, queryset[0], [{"changed": {"fields": ["Active"]}}])
        self.message_user(request, _("%s is now the active preset.") % queryset[0])

    @admin.display(description=_("input / output, per million tokens"))
    def price(self, preset: Preset) -> Any:
        if preset.input_price is not None and preset.output_price is not None:
            return f"{_price(preset.input_price)} / {_price(preset.output_price)}"
        prices = bundled_prices(preset)
        return _("%s (bundled)") % " / ".join(map(_price, prices[::2])) if prices else _("unknown")

    @admin.display(description=_("bundled price"))
    def bundled_price(self, preset: Preset) -> Any:
        if not (preset.pk and preset.provider_id):
            return _("Shown once the preset is saved.")
        if not (prices := bundled_prices(preset)):
            return _("unknown")
        amounts = dict(zip(("input", "cached", "output"), map(_price, prices), strict=True))
        return _("%(input)s input, %(cached)s cached input, %(output)s output") % amounts
