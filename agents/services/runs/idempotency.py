"""Starting a run for a client that may send the same request again by itself."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.engine.worker.dispatch import dispatch
from agents.errors import Conflict
from agents.models import ApiKey, Run, Step
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, create_run
from tools.plumbing import jsontext

# Some clients time out and try again without saying so. Few wait less than this.
PATIENCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Attempt:
    content: Any  # all that decides the outcome
    idempotency_key: str = ""
    retry_of_last: timedelta | None = None  # the client says it is a retry, of something at most this old


def start_once(actor: Actor, attempt: Attempt, build: Callable[[], RunRequest]) -> tuple[Run, bool]:
    """The run, and whether an earlier attempt with the actor's API key started it.

    `build` may store files, so it is called only if a run is needed.
    """
    assert actor.key is not None
    actor.require_scope("run")
    marks = {"request_digest": jsontext.digest(attempt.content)}
    if attempt.idempotency_key:
        marks["idempotency_key"] = jsontext.digest({"key": actor.key.pk, "value": attempt.idempotency_key})
    if earlier := _earlier(actor, attempt, marks):
        return earlier, True
    request = build()
    with transaction.atomic():
        # This write locks the key's row, so attempts that arrive together go one by one.
        ApiKey.objects.filter(pk=actor.key.pk).update(last_used_at=timezone.now())
        if earlier := _earlier(actor, attempt, marks):
            return earlier, True
        run = create_run(actor, request)
        Run.objects.filter(pk=run.pk).update(**marks)
        # Files of the history belong to the run too: they are shown and purged with it.
        keys: list[Any] = [key for message in request.history for key in message.get("attachments", ())]
        run.attachments.add(*keys)
    dispatch(run.pk)
    return run, False


def _earlier(actor: Actor, attempt: Attempt, marks: dict[str, str]) -> Run | None:
    runs = Run.objects.filter(user=actor.user, api_key=actor.key).select_related("config")
    now = timezone.now()
    if attempt.idempotency_key:
        run = runs.filter(idempotency_key=marks["idempotency_key"]).first()
        if run and run.request_digest != marks["request_digest"]:
            raise Conflict(
                "idempotency_conflict", _("This idempotency key was used for a different request.")
            )
        return run
    awaited = Q(status__in=("queued", "running"), created_at__lt=now - PATIENCE)
    if attempt.retry_of_last:
        awaited |= Q(created_at__gt=now - attempt.retry_of_last)
    return runs.filter(awaited, **marks).order_by("-created_at").first()


def has_acted(run: Run) -> bool:
    """Whether the run, or one that it started, has changed something or may have."""
    steps = Step.objects.filter(run__in=[run.pk, *run.descendants.values_list("pk", flat=True)])
    return steps.filter(effect__in=("write", "external"), status__in=("succeeded", "unknown")).exists()
