"""Whether a message arrived, for a page that never got the reply."""

from agents.models import Run
from agents.services.access import Actor, visible_runs
from agents.services.runs.idempotency import users_key


def run_sent_with(actor: Actor, idempotency_key: str) -> Run | None:
    runs = visible_runs(actor).filter(idempotency_key=users_key(actor.principal.identity, idempotency_key))
    return runs.only("conversation").first()
