"""What needs someone's attention, and what a new site still lacks. Each person sees what concerns them."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef
from django.http import HttpRequest
from django.utils.translation import gettext as _

from agents.admin.log.inbox import queues, size_of
from agents.definitions import catalog
from agents.feature import features
from agents.links import link, link_if
from agents.models import Preset, Provider, Spending
from agents.models.run_totals import RunTotal
from agents.reports import budgets
from agents.reports.notices import Notice
from agents.services.access import READ_LOGS, Actor
from agents.services.runs.control import worker_is_alive
from agents.services.site.setup import DEMO_MODEL, demo_is_active
from agents.services.site.stored_secrets import all_stored, is_readable
from tools.admin.base import is_superuser
from tools.secrets import SecretUnreadable


class Task(NamedTuple):
    done: bool
    title: str
    text: str
    url: str = ""


def notices(request: HttpRequest) -> Iterator[Notice]:
    waiting, inbox = queues(Actor(request.user)), link(request, "admin:steward_approval_changelist")
    if size := size_of(waiting["waiting"]):
        yield Notice("warning", _("Actions that wait for approval: %s.") % size, inbox, _("Open Approvals"))
    if "unknown" in waiting and (size := size_of(waiting["unknown"])):
        text = _("Actions whose outcome is unknown: %s.") % size
        yield Notice("warning", text, f"{inbox}?tab=unknown", _("Settle them"))
    url = link_if(request, ["view_budget", "change_budget"], "admin:steward_budget_changelist")
    if url or request.user.has_perm(READ_LOGS):
        for standing in budgets.nearly_spent():
            text = _("The budget “%(budget)s” is at %(percent)d%%.")
            text %= {"budget": standing.budget, "percent": standing.percent}
            yield Notice("failed" if standing.share >= 1 else "warning", text, url, _("See the budgets"))
        yield from (Notice("failed", text, url, _("See the budgets")) for text in budgets.problems())
    if is_superuser(request) and (lost := [stored for stored in all_stored() if not is_readable(stored)]):
        named = ", ".join(map(str, lost[:5])) + ("…" if lost[5:] else "")
        yield Notice("failed", f"{_('Unreadable: %s.') % named} {SecretUnreadable()}")
    for each in features():
        yield from each.notices(request)
    if demo_is_active():
        text = _(
            "No model is connected, so a rule-based demo answers. It is not an AI model. To connect one, add "
            "a provider and make a preset for it the active one."
        )
        yield Notice(
            "running",
            text,
            link_if(request, ["add_provider"], "admin:steward_provider_add"),
            _("Add a provider"),
        )


def checklist(request: HttpRequest) -> list[Task]:
    """Empty once a model is chosen and an agent has answered, and for those who cannot set anything up."""
    if not any(request.user.has_perm(f"steward.add_{model}") for model in ("provider", "preset", "agent")):
        return []
    chosen = Preset.objects.filter(active=True).exclude(provider__kind="demo").exists()
    answered = _a_model_has_answered()
    if chosen and answered:
        return []
    tasks = [
        Task(
            Provider.objects.exclude(kind="demo").exists(),
            _("Connect a provider"),
            _("The company or server that runs the AI model, with its key."),
            link_if(request, ["add_provider"], "admin:steward_provider_add"),
        ),
        Task(
            chosen,
            _("Choose a model"),
            _("Add a preset for that provider, and make it the active one."),
            link_if(request, ["add_preset"], "admin:steward_preset_add"),
        ),
        Task(
            bool(catalog.all_specs()),
            _("Set up an agent"),
            _("Say what it helps with, which tools it has, and who may ask it."),
            link_if(request, ["change_agent"], "admin:steward_agent_changelist"),
        ),
        Task(
            chosen and answered,
            _("Ask it something"),
            _("Once a real model answers, this list goes and all pages are shown."),
            link(request, "steward:chat"),
        ),
    ]
    if not worker_is_alive():
        tasks.insert(3, Task(False, _("Start a worker"), _("Run the command “steward worker”.")))
    return tasks


def _a_model_has_answered() -> bool:
    """The demo does not count, even after its preset has been deleted or given a real provider."""
    demos = Preset.objects.filter(provider__kind="demo", key=OuterRef("preset"), model=OuterRef("model"))
    replies = Spending.objects.filter(~Exists(demos), calls__gt=F("failed_calls")).exclude(model=DEMO_MODEL)
    return replies.exists() and RunTotal.objects.filter(runs__gt=F("failed_runs")).exists()
