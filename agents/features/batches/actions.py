"""What became of the changes that a row's run asked for. A run succeeds even if all of them were refused."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.models import Run, Step

TOOK_EFFECT = Q(status="succeeded") | Q(settlement="happened")


def actions(runs: Any) -> QuerySet[Any]:
    """Of these runs and their children, with whether each was `done`. A mended mistake is left out."""
    later = Step.objects.filter(
        TOOK_EFFECT, run=OuterRef("run"), key=OuterRef("key"), position__gt=OuterRef("position")
    )
    mended = Q(Exists(later), status="failed") & ~Q(error_code__in=("rejected", "approval_expired"))
    steps = Step.objects.filter(run__in=runs, effect__in=("write", "external"))
    return steps.exclude(mended).annotate(done=TOOK_EFFECT)


def has_action(run: str, *, done: bool) -> Exists:
    """`run` is the path to a root run from the rows that are filtered."""
    root = OuterRef(OuterRef(run))
    return Exists(actions(Run.objects.filter(Q(pk=root) | Q(root=root))).filter(done=done))
