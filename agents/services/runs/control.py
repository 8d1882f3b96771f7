"""Reading, awaiting and cancelling runs."""

import contextlib
import time

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents import engine
from agents.accounting import totals
from agents.engine import CHANGED, Ending, stop
from agents.errors import Forbidden, Invalid
from agents.models import Run, Snapshot, Step, Worker
from agents.services.access import CANCEL, Actor, is_visible_as_own, visible_runs
from agents.services.access.lookup import get_or_not_found
from tools.plumbing import jsontext, sql
from tools.plumbing.connections import release_connections
from tools.plumbing.turns import turn


def get_run(actor: Actor, run_id: object) -> Run:
    run = None
    with contextlib.suppress(ValidationError):
        run = sql.first(Run, pk=str(getattr(run_id, "pk", run_id)))
    # Every listener comes through here, and nearly always for a run of their own.
    if not (run and is_visible_as_own(actor, run)):
        run = get_or_not_found(visible_runs(actor), run_id)
    run.config = Snapshot.load(run.config_id)
    return run


def wait_for(run: Run, seconds: float) -> Run:
    """The run as it is once it has ended or needs a person, or when the time is up."""
    if seconds <= 0:
        return run
    until, channel = time.monotonic() + seconds, engine.channel(run.pk)
    mark, pieces = None, [CHANGED]  # it may have ended before the channel was opened
    while True:
        if not pieces or CHANGED in pieces:
            turn.get().come_back()
            run = sql.first(Run, pk=run.pk) or get_or_not_found(Run.objects.all(), run)
        if run.status not in ("queued", "running") or (left := until - time.monotonic()) <= 0:
            return run
        release_connections()
        pieces, mark = channel.read(mark, min(left, 1))


def being_written(run: Run) -> str:
    """The text that the model has written so far in its current call."""
    calls = run.steps.filter(kind="llm", status="running").values_list("position", flat=True)
    position = calls.first() if run.status == "running" and not run.root_id else None
    return "" if position is None else engine.channel(run.pk).texts()[position, "text"]


def cancel_run(actor: Actor, run_id: object) -> Run:
    """Cancel the whole tree that a run belongs to. Cancelling a finished run changes nothing."""
    run = get_run(actor, run_id)
    if not (actor.owns(run) and actor.in_scope("run")):
        actor.require(CANCEL, "all")
    if not run.finished:
        stop(run.root_id or run.pk, Ending("cancelled"))
    return get_run(actor, run)


def cancel_all(runs: QuerySet[Run]) -> None:
    """For the site's own use, as when their user or conversation is deleted."""
    for run_id in list(runs.filter(root=None, finished_at=None).values_list("pk", flat=True)):
        stop(run_id, Ending("cancelled"))


def give_feedback(actor: Actor, run_id: object, rating: str, comment: str = "") -> Run:
    """`rating` is "up", "down", or "" to take it back."""
    run = get_run(actor, run_id)
    actor.require_scope("run")
    if not actor.owns(run):
        raise Forbidden("forbidden", _("Only the person who asked can rate an answer."))
    if rating not in ("up", "down", ""):
        raise Invalid("invalid_request", _('The rating must be "up" or "down".'))
    run.feedback, run.feedback_comment = rating, jsontext.clean_text(comment) if rating else ""
    with transaction.atomic():
        before = Run.objects.select_for_update(no_key=True).values_list("feedback", flat=True).get(pk=run.pk)
        run.save(update_fields=["feedback", "feedback_comment"])
        totals.count_rating(run, before)
    return run


def worker_is_alive() -> bool:
    return Worker.objects.alive().exists()


def has_acted(run: Run) -> bool:
    """Whether the run, or one that it started, has changed something or may have."""
    steps = Step.objects.filter(run__in=[run.pk, *run.descendants.values_list("pk", flat=True)])
    return steps.filter(effect__in=("write", "external"), status__in=("succeeded", "unknown")).exists()
