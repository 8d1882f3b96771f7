"""What follows a firing's run: the write-back, exactly once, and then the mail."""

from typing import Any

from django.core.mail import send_mail
from django.db import transaction
from django.utils.translation import gettext as _

from agents import logs
from agents.engine import NotDone, WorkQueue
from agents.features import records
from agents.features.triggers import pausing, rows
from agents.features.triggers.models import Firing, Trigger
from agents.models import Budget, Run
from agents.models.due_row import in_a_day
from agents.services.runs.control import has_acted

# What puts a firing back in line.
ANEW: dict[str, Any] = {"outcome": "waiting", "status": "pending", "attempts": 0, "result": "", "note": ""}
ANEW |= dict.fromkeys(["run", "plan", "written", "claim", "due_at"])


def _follow(firing: Any) -> str:
    trigger, run = firing.trigger, firing.run
    if firing.outcome == "running":
        firing.give_up_at = in_a_day()  # the run may have waited for days
        if firing.cause == "event" and _waits_for_budget(run):
            pausing.pause(trigger, "budget", run.error_message)
            Firing.objects.filter(pk=firing.pk, claim=firing.claim).update(**ANEW)
            return ""
        # Whatever the write-back sets off knows from the run's id which triggers led to it.
        with logs.working_on(run.pk), transaction.atomic():
            if not queue.renew(firing):
                return ""
            firing.outcome, note = _conclude(trigger, firing, run)
            firing.note, firing.plan = f"{note} {firing.note}".strip(), None
            firing.data = firing.data if firing.outcome == "failed" else None
            firing.save(update_fields=["outcome", "note", "plan", "data", "written", "give_up_at"])
        if firing.cause == "event" and firing.outcome != "skipped":
            pausing.count(trigger, failed=firing.outcome == "failed")
    if firing.outcome == "succeeded" and firing.cause != "trial" and trigger.mail_to:
        return _mail(trigger, firing, run)
    return ""


def _waits_for_budget(run: Run) -> bool:
    """Whether running it again does no harm, and can help: a budget for each run would stop it again."""
    if run.error_code != "budget_exceeded" or has_acted(run):
        return False
    return not (run.input_tokens and Budget.objects.filter(period="run").exists())


def _conclude(trigger: Trigger, firing: Firing, run: Run) -> tuple[str, str]:
    if run.status == "cancelled":
        return "skipped", _("The run was cancelled.")
    if run.status == "failed":
        return "failed", run.error_message
    if not _is_still_its_run(trigger, firing, run):
        return "skipped", _("The trigger's user or kind of row changed during the run, so nothing followed.")
    plan = firing.plan or {"mapping": {}}
    mapping = {name: key for name, key in plan["mapping"].items() if name in trigger.write_back}
    if not mapping:
        return "succeeded", ""
    if trigger.row_model is None:
        return "failed", _("The model %s is gone.") % trigger.model
    source = records.Source.for_user(trigger.row_model, run.user)
    work = source, firing.key, mapping, plan["snapshot"], run.data
    if firing.cause == "trial":
        result = records.propose(*work)
    else:
        result = records.apply(*work, by=f"the trigger {trigger}", run=run.pk)
    firing.written = result.as_data()
    if result.status == "written":
        _pass_on(trigger, firing, [each.field for each in result.changes if each.state == "changed"])
    elif result.status == "refused":
        is_there = rows.stored(trigger.row_model, firing.key).exists()
        return ("failed" if is_there else "skipped"), result.summary
    return "succeeded", result.summary


def _is_still_its_run(trigger: Trigger, firing: Firing, run: Run) -> bool:
    """Or the trigger's new user could have an answer mailed that was made with the former one's rights."""
    return bool(run.user and run.user_id == trigger.run_as_id and firing.model == trigger.model)


def _pass_on(trigger: Trigger, firing: Firing, names: list[str]) -> None:
    """The row's later firings must not take this write for a person's."""
    written = rows.digests(rows.values(rows.stored(trigger.row_model, firing.key), names), names)
    later = trigger.firings.filter(outcome="waiting", key=firing.key).exclude(before=None)
    for pk, before in list(later.values_list("pk", "before")):
        Firing.objects.filter(pk=pk).update(before=(before or {}) | written)


def _mail(trigger: Trigger, firing: Firing, run: Any) -> str:
    if not (_is_still_its_run(trigger, firing, run) and run.user.is_active):
        raise NotDone(_("Not mailed: the trigger's user has changed or is inactive."), final=True)
    if not run.answer_or_data.strip():
        return _("Not mailed: there is no answer.")
    subject = " ".join((f"{trigger}: {firing.label}" if firing.label else trigger.name).split())
    try:
        send_mail(subject, run.answer_or_data, None, trigger.mail_to)
    except (OSError, ValueError) as error:
        raise NotDone(_("Not mailed: %s") % f"{type(error).__name__}: {error}") from None
    return _("Mailed to %s.") % ", ".join(trigger.mail_to)


_ended = Firing.objects.filter(run__finished_at__isnull=False, trigger__name__isnull=False)
queue = WorkQueue(_ended.select_related("trigger", "run__user"), _follow, lane="trigger", places=2)
