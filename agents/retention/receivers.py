"""Ties retention to the end of a run, to every way of deleting a row, and to the workers."""

from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.db.models.signals import post_delete, pre_delete

from agents import engine, hooks, signals
from agents.feature import features
from agents.models import Approval, Attachment, Conversation, Run
from agents.retention import erasing, purging
from agents.services.runs.control import cancel_all

PURGE_SECONDS = 600

engine.every(PURGE_SECONDS, purging.purge)


def _keeps_payloads(root: Run) -> bool:
    """What one agent of a tree is told reaches the others' logs too, so one refusal counts for all."""
    may_ask = any(root.spec.get(key) for key in ("in_code", "delegates", "steps"))
    children = root.descendants.select_related("config") if may_ask else []
    return all(run.spec["keep_payloads"] for run in [root, *children])


@hooks.during(signals.run_finished, when=lambda run: run.root_id is None and not _keeps_payloads(run))
def mark_payloads_due(run: Run) -> None:
    """The mark commits with the run, so the workers finish the job if this process dies."""
    run.purged = Run.Purged.DUE
    run.save(update_fields=["purged"])


@hooks.after(signals.run_finished, order=100)  # once everyone else has seen the payloads
def remove_due_payloads(run: Run) -> None:
    if run.purged == Run.Purged.DUE:
        erasing.remove_payloads(Run.objects.filter(pk=run.pk))


def forget_user(instance: Model, **_: Any) -> None:
    _forget(instance, Q(user=instance.pk))
    erasing.remove_decisions(Approval.objects.filter(run__user=instance.pk))
    for each in features():
        each.forget_user(instance)


def forget_conversation(instance: Conversation, **_: Any) -> None:
    # The run that made up its title holds the start of the conversation.
    titles = Run.objects.filter(
        user=instance.user_id,
        via="title",
        created_at__gte=instance.created_at,
        input__contains=str(instance.pk),
    )
    _forget(instance, Q(conversation=instance.pk) | Q(pk__in=list(titles.values_list("pk", flat=True))))


def _forget(row: Model, its_runs: Q) -> None:
    """Runs inside the transaction of the deletion, while the runs still point at the row."""
    runs = Run.objects.filter(its_runs, root=None)
    _cancel_and_erase(runs)
    # The lock stops a run from starting meanwhile. Taken first, it could deadlock with a running one.
    list(type(row)._base_manager.using(row._state.db).filter(pk=row.pk).select_for_update().values_list("pk"))
    _cancel_and_erase(runs)


def _cancel_and_erase(runs: QuerySet[Run]) -> None:
    for run_id in list(runs.filter(finished_at=None).order_by("created_at").values_list("pk", flat=True)):
        run = Run.objects.filter(pk=run_id)
        run.update(conversation=None)  # or its end would add messages that the deletion knows nothing of
        cancel_all(run)
        erasing.keep_decisions(run)
        erasing.remove_text(run)
    erasing.keep_decisions(runs.filter(purged__in=erasing.WITH_TEXT))
    erasing.remove_text(runs.exclude(purged=Run.Purged.TEXT_HELD))


def delete_file(instance: Attachment, **_: Any) -> None:
    storage, name = instance.file.storage, instance.file.name
    if name:
        transaction.on_commit(lambda: storage.delete(name), robust=True)


# A deletion through a proxy model is announced with the proxy as its sender.
for _model in apps.get_models():
    for _signal, _concrete, _receiver in [
        (pre_delete, get_user_model()._meta.concrete_model, forget_user),
        (pre_delete, Conversation, forget_conversation),
        (post_delete, Attachment, delete_file),
    ]:
        if _model._meta.concrete_model is _concrete:
            _signal.connect(_receiver, sender=_model)  # type: ignore[arg-type]
