from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from agents.errors import Forbidden, NotFound
from agents.feature import features
from agents.features.evals.admin.case_fields import (
    CallsField,
    HistoryField,
    OptionalJSONField,
    PhrasesField,
    ResultsField,
)
from agents.features.evals.from_run import suggest_case
from agents.features.evals.models import EXPECTATIONS, EvalCase, EvalResult
from agents.features.evals.suites import visible_suites
from agents.links import link
from agents.services.access import Actor
from agents.services.configuration.inventory import Inventory
from tools.admin.stale_forms import RefusesStaleForms

RECORDING = ["replays", "tool_results", "offered_tools"]


class CaseForm(forms.ModelForm):
    agent = forms.ChoiceField(label=_("Agent"))
    history = HistoryField(label=_("Earlier messages"))
    calls = CallsField(
        label=_("Calls these tools"),
        help_text=_("In any order. One argument on each line; those that you leave out may have any value."),
    )
    contains = PhrasesField(label=_("Contains"))
    omits = PhrasesField(label=_("Omits"))
    cites = PhrasesField(_("Cites"), _("The title or key of one document on each line."))

    class Meta:
        field_classes = {"data": OptionalJSONField, "schema": OptionalJSONField}
        widgets = {name: forms.Textarea({"rows": 3}) for name in ("message", "data", "schema", "rubric")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        inventory, fields = Inventory(), dict[str, Any](self.fields)
        agents = {*inventory.agents, *filter(None, [self.instance.agent])}
        tools = {
            *inventory.tools,
            *(t.name for s in inventory.agents.values() for t in inventory.tools_of(s)),
        }
        tools |= {t.name for s in inventory.agents.values() for each in features() for t in each.tools(s)}
        asks = [f"ask_{name}" for name in sorted(inventory.agents)]
        fields["agent"].choices = [("", "---------"), *((name, name) for name in sorted(agents))]
        fields["calls"].widget.choices = [(name, name) for name in [*sorted(tools), *asks]]


class RecordedCaseForm(CaseForm):
    """For those who may read the log, from which recorded results come."""

    replays = forms.BooleanField(
        label=_("Replay recorded tool results"),
        required=False,
        show_hidden_initial=True,
        help_text=_(
            "No tool runs, so the test takes nobody's rights. Switch this off to delete the results: the "
            "case then runs live, as whoever starts it."
        ),
    )
    tool_results = ResultsField(
        label=_("Tool results"),
        help_text=_("They may hold a customer's data, and stay until you remove them or the case."),
    )
    offered_tools = forms.MultipleChoiceField(
        label=_("Tools on offer"),
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "se-offered"}),
        help_text=_("Of the agent's tools it gets only these, and those that have a result above."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["replays"] = self.initial.get("tool_results") is not None
        fields = dict[str, Any](self.fields)
        names = dict(fields["calls"].widget.choices)
        listed = [*self.initial.get("offered_tools", ()), *(self["offered_tools"].data or ())]
        fields["tool_results"].widget.choices = list(names.items())
        fields["offered_tools"].choices = list((names | {name: name for name in listed}).items())

    def clean(self) -> dict[str, Any]:
        values = super().clean() or {}
        if not values.get("replays"):
            if values.get("tool_results") and "replays" not in self.changed_data:
                self.add_error("replays", _("Switch this on to use the results below, or remove them."))
            values |= {"tool_results": None, "offered_tools": []}
        return values


@admin.register(EvalCase)
class EvalCaseAdmin(RefusesStaleForms):
    form = CaseForm
    change_form_template = "admin/steward/evals/case_form.html"
    change_list_template = "admin/steward/evals/case_list.html"
    list_display = ["name", "agent", "expects", "last_result", "active"]
    list_filter = ["agent", "active"]
    search_fields = ["name", "message"]
    fieldsets = [
        (None, {"fields": ["agent", "name", "active"]}),
        (_("What is asked"), {"fields": ["history", "message"]}),
        (_("What the agent should do"), {"fields": ["calls", "no_tool"]}),
        (_("What the answer should be"), {"fields": ["contains", "omits", "cites", "rubric"]}),
        (_("For programmers"), {"fields": ["matches", "schema", "data"], "classes": ["collapse"]}),
    ]

    class Media:
        css = {"all": ["steward/admin/log.css", "steward/admin/evals.css"]}

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = RecordedCaseForm if Actor(request.user).reads_logs else CaseForm
        return super().get_form(request, obj, change, **kwargs | {"form": form})

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        *first, last = super().get_fieldsets(request, obj)
        if not Actor(request.user).reads_logs:
            return [*first, last]
        may_edit = obj is None or self.has_change_permission(request, obj)
        fields = RECORDING if may_edit else ["tool_results", "offered_tools"]
        return [*first, (_("What the tools answer"), {"fields": fields}), last]

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        """A filter could probe recorded results."""
        return lookup.split("__")[0] not in RECORDING and super().lookup_allowed(lookup, value, request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[EvalCase]:
        seen = visible_suites(Actor(request.user))
        results = EvalResult.objects.filter(case=OuterRef("pk"), suite__in=seen, status__in=EvalResult.SCORED)
        # Among the attempts of one run, "error" and "failed" sort before "passed".
        latest = results.order_by("-suite_id", "status").values("status")[:1]
        return super().get_queryset(request).annotate(last_status=Subquery(latest))

    @admin.display(description=_("expects"))
    def expects(self, case: EvalCase) -> str:
        fields: Any = [self.opts.get_field(name) for name in EXPECTATIONS if getattr(case, name)]
        return ", ".join(str(field.verbose_name) for field in fields)

    @admin.display(description=_("last result"), ordering="last_status")
    def last_result(self, case: Any) -> Any:
        return case.last_status and EvalResult.Status(case.last_status).label

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.from_run_view)
        return [path("from-run/<str:run_id>/", view, name="steward_evalcase_from_run"), *super().get_urls()]

    def from_run_view(self, request: HttpRequest, run_id: str) -> HttpResponse:
        try:
            suggestion = suggest_case(Actor(request.user), run_id)
        except Forbidden as error:
            raise PermissionDenied(error.message) from None
        except NotFound as error:
            raise Http404(error.message) from None
        vars(request)["steward_case"] = suggestion.values
        return self.add_view(request, extra_context={"suggestion": suggestion})

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return getattr(request, "steward_case", {"agent": request.GET.get("agent")})

    def response_add(
        self, request: HttpRequest, obj: EvalCase, post_url_continue: Any = None
    ) -> HttpResponse:
        response = super().response_add(request, obj, post_url_continue)
        if "_addanother" in request.POST:  # not from the same run again
            return redirect(link(request, "admin:steward_evalcase_add", agent=obj.agent))
        return self._then_run(request, obj) or response

    def response_change(self, request: HttpRequest, obj: EvalCase) -> HttpResponse:
        response = super().response_change(request, obj)
        return self._then_run(request, obj) or response

    def _then_run(self, request: HttpRequest, case: EvalCase) -> HttpResponse | None:
        if "_run" not in request.POST:
            return None
        return redirect(link(request, "admin:steward_evalrun_add", agent=case.agent, case=case.name))
