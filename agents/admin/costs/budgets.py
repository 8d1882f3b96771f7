"""Budgets, with how full each one is."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from agents.accounting.counts import WARN_AT
from agents.accounting.totals import today
from agents.admin.log.filters import defined_agents
from agents.models import Budget
from agents.models.budget import TARGETS
from agents.models.money import money_text
from agents.reports import budgets
from tools.admin.stale_forms import RefusesStaleForms


class BudgetForm(forms.ModelForm):
    agent = forms.ChoiceField(label=_("Agent"), required=False)

    class Meta:
        model = Budget
        fields = ["scope", *TARGETS, "period", "cost", "tokens"]
        help_texts = {
            "period": _("Days and months follow the site's time zone."),
            "cost": _("Model calls are refused once this is spent. Administrators are warned at 80%."),
            "tokens": _("Input and output together. With both limits, the one that is reached first counts."),
        }
        widgets = {"cost": forms.NumberInput({"step": "any"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = sorted({*defined_agents(), self.instance.agent} - {""})
        self.fields["agent"].choices = [("", "---------"), *((name, name) for name in names)]  # type: ignore[attr-defined]
        self.initial["cost"] = money_text(self.instance.cost)

    def clean(self) -> None:
        """The page hides the targets of other scopes, so what is left in them is dropped."""
        super().clean()
        for name in TARGETS:
            if name != self.cleaned_data.get("scope"):
                self.cleaned_data[name] = "" if name == "agent" else None


class BudgetList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        found = budgets.standings(self.result_list)
        for budget in self.result_list:
            budget.standing = found.get(budget.pk)


@admin.register(Budget)
class BudgetAdmin(RefusesStaleForms):
    form = BudgetForm
    change_list_template = "admin/steward/costs/budget_list.html"
    list_display = ["__str__", "applies_to", "used", "renews"]
    list_filter = ["scope", "period"]

    class Media:
        css = {"all": ["steward/admin/log.css", "steward/admin/budget.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Budget]:
        return budgets.all_budgets()

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """A job's budget is listed, but set on that job's own page."""
        return super().has_change_permission(request, obj) and not (obj and obj.job)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.job)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["label", "applies_to", "renews"] if obj and obj.job else super().get_fields(request, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.get_fields(request, obj) if obj and obj.job else []

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return BudgetList

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"problems": budgets.problems, **(extra_context or {})})

    def save_model(self, request: HttpRequest, obj: Budget, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "_save" not in request.POST:  # which leads to the list, where they are shown anyway
            for problem in budgets.problems([obj]):
                messages.warning(request, problem)

    @admin.display(description=_("applies to"), ordering="scope")
    def applies_to(self, budget: Budget) -> Any:
        return _("One job, on whose page it is set") if budget.job else budget.get_scope_display()

    @admin.display(description=_("used so far"))
    def used(self, budget: Any) -> str:
        share = budget.standing.share if budget.standing else 0
        level = "failed" if share >= 1 else "warning" if share >= WARN_AT else "succeeded"
        return render_to_string("admin/steward/costs/budget_used.html", {"budget": budget, "level": level})

    @admin.display(description=_("renews"))
    def renews(self, budget: Budget) -> Any:
        return _("with each run") if budget.period == "run" else budget.renews_on(today())
