"""Starting a run for a client that may send the same request again by itself, with or without a key."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from agents.engine import dispatch, no_stray_uploads
from agents.models import ApiKey, Run
from agents.services.access import Actor
from agents.services.runs.idempotency import Fingerprint
from agents.services.runs.starting import RunRequest, create_run
from tools.plumbing import jsontext

# Some clients time out and try again without saying so. Few wait less than this.
PATIENCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Submission:
    content: Any  # all that decides the outcome
    idempotency_key: str = ""
    retry_of_last: timedelta | None = None  # the client says it is a retry, of something at most this old


@no_stray_uploads()
def start_once(actor: Actor, sent: Submission, build: Callable[[], RunRequest]) -> tuple[Run, bool]:
    """The run, and whether an earlier submission with the actor's API key started it.

    `build` may store files, so it is called only if a run is needed.
    """
    assert actor.key is not None
    actor.require_scope("run")
    key = (
        jsontext.digest({"key": actor.key.pk, "value": sent.idempotency_key})
        if sent.idempotency_key
        else None
    )
    fingerprint = Fingerprint(key, jsontext.digest(sent.content))
    if earlier := _earlier(actor, sent, fingerprint):
        return earlier, True
    request = build()
    with transaction.atomic():
        # This write locks the key's row, so submissions that arrive together go one by one.
        ApiKey.objects.filter(pk=actor.key.pk).update(last_used_at=timezone.now())
        if earlier := _earlier(actor, sent, fingerprint):
            return earlier, True
        run = create_run(actor, request, fingerprint)
        # Files of the history belong to the run too: they are shown and purged with it.
        files: list[Any] = [key for message in request.history for key in message.get("attachments", ())]
        run.attachments.add(*files)
    dispatch(run.pk)
    return run, False


def _earlier(actor: Actor, sent: Submission, fingerprint: Fingerprint) -> Run | None:
    if sent.idempotency_key:
        return fingerprint.earlier_run()
    now = timezone.now()
    awaited = Q(status__in=("queued", "running"), created_at__lt=now - PATIENCE)
    if sent.retry_of_last:
        awaited |= Q(created_at__gt=now - sent.retry_of_last)
    runs = Run.objects.filter(
        awaited, user=actor.user, api_key=actor.key, request_digest=fingerprint.request_digest
    )
    return runs.select_related("config").order_by("-created_at").first()
