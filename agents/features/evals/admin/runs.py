from collections.abc import Sequence
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.pages import OwnPagesAdmin, showing_refusals
from agents.conf import conf
from agents.errors import StewardError
from agents.features.evals import suites
from agents.features.evals.admin.start_form import StartForm
from agents.features.evals.models import EvalCase, EvalResult, EvalRun
from agents.features.evals.report import Report, Share, dollars
from agents.links import link
from agents.models import Agent
from agents.services.access import Actor
from agents.services.access.lookup import get_or_not_found
from agents.services.runs.control import worker_is_alive
from agents.services.site.setup import demo_is_active


@admin.register(EvalRun)
class EvalRunAdmin(OwnPagesAdmin):
    list_display = ["__str__", "state", "pass_rate", "cost", "user", "created_at"]
    list_filter = ["agent"]
    list_select_related = ["user"]
    actions = ["compare"]

    class Media:
        css = {"all": ["steward/admin/evals.css"]}

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("steward.view_evalrun") or self.has_add_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("steward.add_evalrun")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("steward.delete_evalrun")

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        return lookup in ("agent", "agent__exact")  # any other could probe the stored prompt

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return (
            suites.visible_suites(Actor(request.user))
            .annotate(
                attempts=Count("results"),
                scored=Count("results", filter=Q(results__status__in=EvalResult.SCORED)),
                passed=Count("results", filter=Q(results__status="passed")),
                unpriced=Count("results", filter=Q(results__cost=None) | Q(results__judge_cost=None)),
                estimates=Count("results", filter=Q(results__estimated=True)),
                spent=Sum("results__cost", default=0) + Sum("results__judge_cost", default=0),
            )
            .order_by("-pk")
        )

    @admin.display(description=_("status"))
    def state(self, suite: Any) -> Any:
        if suite.finished_at:
            return _("Cancelled") if suite.cancelled else _("Finished")
        return _("%(done)d of %(all)d done") % {"done": suite.scored, "all": suite.attempts}

    @admin.display(description=_("pass rate"))
    def pass_rate(self, suite: Any) -> str:
        return str(Share(suite.passed, suite.scored))

    @admin.display(description=_("total cost"))
    def cost(self, suite: Any) -> str:
        return dollars([None if suite.unpriced else round(suite.spent, 10)], bool(suite.estimates))

    @admin.action(description=_("Compare two test runs side by side"), permissions=["view"])
    def compare(self, request: HttpRequest, queryset: QuerySet[EvalRun]) -> HttpResponse | None:
        if len(chosen := list(queryset[:3])) == 2:
            return redirect(_address(request, chosen))
        messages.error(request, _("Choose exactly two test runs."))
        return None

    def get_urls(self) -> list[URLPattern]:
        inherited = ("steward_evalrun_changelist", "steward_evalrun_delete")
        return [
            self.route("add/", self.start_view, "steward_evalrun_add"),
            self.route("<str:object_id>/change/", self.report_view, "steward_evalrun_change"),
            self.route("<str:object_id>/cancel/", require_POST(self.cancel_view), "steward_evalrun_cancel"),
            *(url for url in super().get_urls() if url.name in inherited),
        ]

    def start_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        agents = EvalCase.objects.order_by("agent").values("agent").annotate(cases=Count("pk"))
        if not (agent := request.GET.get("agent", "").replace("\x00", "")):
            return self.page(request, "evals/choose", title=_("Run tests"), agents=agents)
        posted = request.POST if request.method == "POST" else None
        form = StartForm(agent, posted, request.GET.dict(), may_run_live=Actor(request.user).is_unrestricted)
        if form.is_valid():
            try:
                return redirect(_address(request, suites.start(Actor(request.user), *form.plans())))
            except StewardError as error:
                form.add_error(None, error.message)
        title = _("Run the tests of %s") % agent
        return self.page(request, "evals/start", title=title, form=form, demo=demo_is_active())

    def report_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        actor, shown = Actor(request.user), self._shown(request, object_id)
        report, running = Report(shown), [suite for suite in shown if not suite.finished_at]
        agent = Agent.objects.filter(name=shown[0].agent).first()
        may_edit = agent and request.user.has_perm("steward.change_agent") and not shown[0].spec["in_code"]
        return self.page(
            request,
            "evals/report",
            title=_("Tests of %s") % shown[0].agent,
            report=report,
            suite=shown[0],
            columns=list(zip(shown, report.scores, strict=True)),
            running=running,
            may_cancel=any(suites.may_cancel(actor, suite) for suite in running),
            no_worker=bool(running and conf.REDIS_URL and not worker_is_alive()),
            agent_url=link(request, "admin:steward_agent_change", agent.pk) if agent and may_edit else "",
        )

    def cancel_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        shown = self._shown(request, object_id)
        for suite in shown:
            with showing_refusals(request):
                suites.cancel(Actor(request.user), suite)
        return redirect(_address(request, shown))

    def _shown(self, request: HttpRequest, object_id: str) -> list[EvalRun]:
        visible = suites.visible_suites(Actor(request.user)).select_related("user")
        return [get_or_not_found(visible, key) for key in (object_id, request.GET.get("against")) if key]


def _address(request: HttpRequest, shown: Sequence[EvalRun]) -> str:
    against = f"?against={shown[1].pk}" if len(shown) > 1 else ""
    return link(request, "admin:steward_evalrun_change", shown[0].pk) + against
