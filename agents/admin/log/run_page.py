"""The page of one run, and what can be done from it."""

import uuid
from typing import Any

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from agents import feature, masking
from agents.accounting.totals import working_ms
from agents.admin.log.run_tree import RunTree
from agents.admin.log.step_details import details_of
from agents.admin.pages import OwnPagesAdmin, showing_refusals
from agents.links import link
from agents.models import Approval, Run, Step
from agents.reports.verdict import judge
from agents.services.access import CANCEL, Actor
from agents.services.conversations.files import get_file
from agents.services.runs.cards import refresh
from agents.services.runs.control import being_written, cancel_run, get_run, worker_is_alive
from agents.services.runs.outcomes import settleable
from agents.services.runs.run_again import can_repeat, is_replay, not_repeated, run_again
from tools import registry


class RunPage(OwnPagesAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("<run_id>/change/", require_safe(self.run_view), "steward_run_change"),
            self.route("<run_id>/live/", self.live_view, "steward_run_live"),
            self.route("<run_id>/steps/<int:position>/", self.step_view, "steward_run_step"),
            self.route("<run_id>/cancel/", require_POST(self.cancel_view), "steward_run_cancel"),
            self.route("<run_id>/again/", require_POST(self.again_view), "steward_run_again"),
            self.route("files/<file_id>/", self.file_view, "steward_run_file"),
        ]

    def run_view(self, request: HttpRequest, run_id: str) -> HttpResponse:
        run = get_run(Actor(request.user), run_id)
        if run.status == "waiting":
            refresh(Approval.objects.filter(run=run.root_id or run.pk))
            run = get_run(Actor(request.user), run)
        title = _("Run of %s") % (run.spec["label"] or run.agent)
        return self.page(request, "log/run", title=title, **_contents(request, run))

    def live_view(self, request: HttpRequest, run_id: str) -> HttpResponse:
        """The text that the model is writing, and the whole page's content if that has changed."""
        run = get_run(Actor(request.user), run_id)
        update = {"text": being_written(run)}
        if request.GET.get("seen") != _state(run):
            contents = _contents(request, run)
            update["html"] = render_to_string("admin/steward/log/run_body.html", contents, request)
        return JsonResponse(update)

    def step_view(self, request: HttpRequest, run_id: str, position: int) -> HttpResponse:
        actor = Actor(request.user)
        run = get_run(actor, run_id)
        step = run.steps.filter(position=position).first()
        if step is None:
            raise Http404
        if "fragment" in request.GET:
            return HttpResponse(render_to_string("admin/steward/log/step_body.html", details_of(actor, step)))
        return self.page(
            request, "log/step", title=f"{step.get_kind_display()}: {step.key}", **details_of(actor, step)
        )

    def cancel_view(self, request: HttpRequest, run_id: str) -> HttpResponse:
        with showing_refusals(request):
            if cancel_run(Actor(request.user), run_id).status == "cancelled":
                messages.success(request, _("The run is cancelled."))
            else:
                messages.warning(request, _("The run had already ended."))
        return redirect(link(request, "admin:steward_run_change", run_id))

    def again_view(self, request: HttpRequest, run_id: str) -> HttpResponse:
        with showing_refusals(request):
            new = run_again(Actor(request.user), run_id, request.POST.get("once", ""))
            run_id = str(new.pk)
            how = _("It replays recorded tool results.") if is_replay(new) else _("It acts with your rights.")
            messages.success(request, _("This is the new run. %s") % how)
        return redirect(link(request, "admin:steward_run_change", run_id))

    def file_view(self, request: HttpRequest, file_id: str) -> FileResponse:
        attachment = get_file(Actor(request.user), file_id)
        try:
            file = attachment.file.open("rb")
        except OSError:
            raise Http404 from None
        return FileResponse(
            file, as_attachment=True, filename=attachment.name, content_type="application/octet-stream"
        )


def _state(run: Run) -> str:
    """Changes whenever the page does. A child's steps count in its root's revision."""
    return f"{run.status}-{(run.root or run).revision}-{int(run.finished or worker_is_alive())}"


def _contents(request: HttpRequest, run: Run) -> dict[str, Any]:
    actor, state = Actor(request.user), _state(run)
    tree, agent = RunTree(actor, run), run.spec
    unknown = [step.pk for step in tree.steps if step.status == "unknown"]
    return {
        "run": run,
        "tree": tree,
        "state": state,
        "settleable": set(
            settleable(actor, Step.objects.filter(pk__in=unknown)).values_list("pk", flat=True)
        ),
        "verdict": judge(run, tree.steps),
        # The data of a run that calls one tool is that tool's arguments.
        "data": masking.mask_arguments(run.input.get("data"), _hidden(tree, agent["direct_tool"])),
        "attachments": run.attachments.defer("text"),
        "working_ms": working_ms(run) if run.started_at else None,
        "no_worker": run.status in ("queued", "running") and not worker_is_alive(),
        "can_cancel": not run.finished and (actor.owns(run) or actor.has(CANCEL, "all")),
        "can_repeat": can_repeat(run),
        "not_repeated": not_repeated(run) if can_repeat(run) else [],
        "replays": is_replay(run),
        "is_own": actor.owns(run),
        "me": request.user.get_username(),
        "once": uuid.uuid4(),
        "here": link(request, "admin:steward_run_change", run.pk),
        "version_url": link(request, "admin:steward_agent_version", run.agent, run.version),
        "links": feature.links(request, "run", run),
        "panels": [each.panel(run, [row.step for row in tree.rows]) for each in feature.features()],
    }


def _hidden(tree: RunTree, tool: str) -> list[str]:
    """Until its step is stored, only the tool itself knows what is sensitive."""
    found = registry.all_tools(include_disabled=True).get(tool) if tool else None
    return [*tree.sensitive.get(tool, ()), *(found.sensitive if found else ())]
