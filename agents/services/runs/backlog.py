"""Refuses a run that someone would wait for, when too many such runs are queued already."""

from django.db.models import Count, Q

from agents.conf import conf
from agents.errors import Overloaded
from agents.models import Run
from tools.plumbing import sql

# Bulk actions, tests and code queue work on purpose. They are neither refused nor counted.
AWAITED = ("chat", "api", "openai", "mcp", "playground", "admin")


def require_room(run: Run) -> None:
    limit = int(conf.MAX_QUEUED_RUNS)
    # Below half the limit nobody can be past their share, and the index alone tells that.
    if run.via in AWAITED and sql.values(Run, ("status",), status="queued", at=(limit - 1) // 2):
        queued = Run.objects.filter(status="queued", root=None, via__in=AWAITED)
        counts = queued.aggregate(all=Count("pk"), own=Count("pk", filter=Q(user=run.user_id)))
        if refusal := Overloaded.beyond_share(counts["own"], free=limit - counts["all"]):
            raise refusal
