"""Keeps a trigger's budget and firings in step with it, and tells staff of one that cannot work."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.features.triggers import checking, pausing
from agents.features.triggers.models import Firing, Trigger
from agents.links import link
from agents.models import Run
from agents.reports.notices import Notice
from agents.retention.purging import Rule, cutoff_within, delete
from agents.services.configuration.job_budgets import set_budget
from agents.services.runs.control import cancel_all
from agents.services.site.doctor import Finding

KEEP_FIRINGS = timedelta(days=30)
LATE = timedelta(minutes=5)
SEES = ("steward.view_trigger", "steward.change_trigger")


@receiver(post_save, sender=Trigger)
def _set_budget(instance: Trigger, raw: bool, **arguments: Any) -> None:
    if not raw:  # a fixture brings its own
        saved = Trigger.objects.get(pk=instance.pk)
        limits: dict[str, Any] = {"cost": saved.budget_cost, "tokens": saved.budget_tokens}
        set_budget(saved.job, label=f"Trigger {saved}", period=saved.budget_period, **limits)


@receiver(post_delete, sender=Trigger)
def _clear_away(instance: Trigger, **arguments: Any) -> None:
    cancel_all(Run.objects.filter(firing__trigger=instance.pk))
    Firing.objects.filter(trigger=instance.pk).delete()
    set_budget(instance.job, cost=None, tokens=None)


def forget_user(user: Any) -> None:
    Firing.objects.filter(run__user=user.pk).delete()
    for trigger in Trigger.objects.filter(run_as=user.pk, active=True):
        trigger.run_as = None
        pausing.pause(trigger, "obstacle", checking.obstacle(trigger))


def retention() -> Iterator[Rule]:
    old = Q(created_at__lt=cutoff_within(KEEP_FIRINGS))
    is_open = Q(outcome="waiting") | Q(status="pending", due_at__isnull=False)
    is_stray = ~Exists(Trigger.objects.filter(pk=OuterRef("trigger")))  # stored while that was being deleted
    yield Rule("Firings of triggers", Firing.objects.filter((old & ~is_open) | is_stray), delete)


def notices(request: HttpRequest) -> Iterator[Notice]:
    if not any(map(request.user.has_perm, SEES)):
        return
    unmailed = Firing.objects.filter(status="pending", due_at__isnull=False, outcome="succeeded")
    troubled = ~Q(paused="") | Q(pk__in=unmailed.exclude(result="").values("trigger"))
    for trigger in Trigger.objects.filter(troubled, active=True):
        text = _("The mail of the trigger “%s” is not getting through.") % trigger
        url = link(request, "admin:steward_trigger_firings", trigger.pk)
        yield Notice("failed", pausing.news(trigger) if trigger.paused else text, url, _("See its firings"))


def check() -> Iterator[Finding]:
    for trigger in Trigger.objects.filter(active=True):
        if obstacle := checking.obstacle(trigger):
            yield Finding("failed", f"The trigger {trigger} cannot start a run.", obstacle)
        elif trigger.paused:
            text = f"The trigger {trigger} is paused. {trigger.pause_reason}"
            yield Finding("warning", text, pausing.remedy(trigger))
        elif trigger.event == "request" and not checking.secret_of(trigger):
            text = f"The trigger {trigger} has no secret, so it refuses every request."
            yield Finding("failed", text, "Save it in the admin to make one, or replace the secret there.")
        elif trigger.next_at and trigger.next_at < timezone.now() - LATE:
            text = f"The trigger {trigger} was due at {trigger.next_at:%Y-%m-%d %H:%M %Z}, and has not fired."
            yield Finding("failed", text, "Start a worker.")
