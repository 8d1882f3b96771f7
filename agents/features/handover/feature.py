import statistics
from collections.abc import Iterator
from datetime import date
from typing import Any

from django.db.models import Sum
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from agents.accounting.totals import start_of
from agents.feature import Feature, Link
from agents.features.handover import by_the_agent, staff, taking
from agents.features.handover.models import Handover
from agents.links import link
from agents.models import Conversation, Run, RunTotal
from agents.reports.figures import duration, number, percent
from agents.reports.notices import Notice
from agents.services.access import HANDLE
from tools import registry

registry.register_fallback(by_the_agent.HandOver())


@receiver(pre_delete, sender=Conversation)
def forget_conversation(instance: Conversation, **_: Any) -> None:
    instance.handovers.filter(closed_at=None).update(closed_at=timezone.now(), waiting_since=None)
    instance.handovers.update(reason="")


def forget_user(user: Any) -> None:
    for handover in Handover.objects.filter(claimed_by=user.pk, closed_at=None):
        taking.release(handover, staff.name_of(user))


def notices(request: HttpRequest) -> Iterator[Notice]:
    if request.user.has_perm(HANDLE) and (
        count := Handover.objects.filter(closed_at=None, claimed_by=None).count()
    ):
        text = (
            ngettext("%d conversation waits for a person.", "%d conversations wait for a person.", count)
            % count
        )
        yield Notice("warning", text, link(request, "admin:steward_handover_changelist"), str(_("Answer")))


def step_in(request: HttpRequest, run: Run) -> Link:
    is_theirs = run.conversation_id and (run.user_id or run.visitor_id) and request.user.has_perm(HANDLE)
    return _("Take over"), link(
        request, "admin:steward_handover_step_in", run.conversation_id
    ) if is_theirs else ""


def tiles(since: date, agent: str) -> Iterator[tuple[Any, str, str]]:
    chosen = {"agent": agent} if agent else {}
    begun = RunTotal.objects.filter(day__gte=since, **chosen).aggregate(all=Sum("conversations", default=0))[
        "all"
    ]
    rows = Handover.objects.filter(created_at__gte=start_of(since), **chosen)
    if begun:
        handed = rows.filter(is_first=True).count()
        yield (
            _("Needed no person"),
            percent(max(0, begun - handed), begun),
            _("Handed over: %s") % number(handed),
        )
    asked = list(rows.exclude(cause=Handover.Cause.STAFF).values_list("created_at", "claimed_at"))
    if asked:
        waits = [(claimed - created).total_seconds() * 1000 for created, claimed in asked if claimed]
        typical = duration(statistics.median(waits) if waits else None)
        yield _("Typical wait for staff"), typical, _("Nobody has come: %s") % number(len(asked) - len(waits))


feature = Feature(
    index={"activity": {"Handover": _("Conversations that wait for a person, or that one is answering.")}},
    links={"run": step_in},
    notices=notices,
    tiles=tiles,
    api="agents.features.handover.api",
    chores={taking.tell_those_who_wait: 2},
    forget_user=forget_user,
)
